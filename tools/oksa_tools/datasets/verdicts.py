"""Verdicts that names give: a folder or a tag called `good`, `NG` or `crack`."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from oksa_tools.datasets.names import is_layout_folder, own_words

GOOD_WORDS = "good", "ok", "accept", "accepted", "pass", "passed"
BAD_WORDS = "bad", "nok", "ng", "not ok", "reject", "rejected", "fail", "failed", "defective"

_GOOD = {*GOOD_WORDS, "okay", "normal", "sound", "flawless", "nondefective", "defectfree", "nodefect"}
_BAD = {*BAD_WORDS, "rejects", "abnormal", "anomalous", "faulty", "flawed", "ko", "nio", "notok", "scrap"}
_ANY_DEFECT = {"defect", "anomaly", "anomalies", "flaw", "fault"}
_NEGATIONS = {"no", "non", "not", "without", "free", "zero"}
_PIECES = {"piece", "part", "sample", "board", "product", "item"}
_DEFECTS = {
    *("knot", "crack", "split", "resin", "wane", "bark", "pith", "marrow", "rot", "mould", "mold", "stain", "wormhole"),
    *("scratch", "scratches", "dent", "hole", "pinhole", "blowhole", "pit", "inclusion", "crazing", "patches", "scale"),
    *("rust", "corrosion", "burr", "chip", "blister", "bubble", "contamination", "dirt", "spot", "tear", "wrinkle"),
    *("break", "broken", "cracked", "scratched", "damage", "damaged", "fray", "porosity", "discoloration"),
}
# Beside a folder of good pieces, a folder with one of these words is not named after a defect.
_NO_VERDICT = {
    *("unsorted", "unlabelled", "unlabeled", "unknown", "unchecked", "unsure", "maybe", "doubtful", "borderline"),
    *("new", "old", "todo", "to", "review", "misc", "other", "mixed", "all", "rest", "extra", "more", "raw", "data"),
    *("backup", "copy", "archive", "tmp", "temp", "inbox", "output", "result", "overlay", "calibration", "reference"),
    *("batch", "lot", "shift", "day", "cam", "camera", "face", "side", "top", "bottom", "left", "right"),
}


class NameVerdict(NamedTuple):
    """What a name says of the pieces that it is given to."""

    good: bool
    flaw_class: str | None = None
    firm: bool = True  # whether a bad verdict holds even against a label file that shows no defect


def verdict_of(name: str) -> NameVerdict | None:
    """Return the verdict that a name gives by itself. A good one takes a name that says nothing else."""
    words = [word for word in own_words(name) if not _among(word, _PIECES)]
    said = [word for word in words if word not in _NEGATIONS]
    if not said or (not _GOOD.isdisjoint(said) and not _BAD.isdisjoint(said)):
        return None
    if len(said) < len(words):
        if len(said) == 1 and (said[0] == "defective" or _among(said[0], _ANY_DEFECT)):
            return NameVerdict(True)
        return NameVerdict(False) if len(said) == 1 and said[0] in _GOOD else None
    if len(words) == 1 and words[0] in _GOOD:
        return NameVerdict(True)
    if not _BAD.isdisjoint(word.rstrip("0123456789") for word in words):
        return NameVerdict(False)
    if len(words) == 1 and _among(words[0], _ANY_DEFECT):
        return NameVerdict(False)
    return NameVerdict(False, name) if _among(words[-1], _DEFECTS | _ANY_DEFECT) else None


def could_name_defect(name: str) -> bool:
    """Tell whether a folder may be named after a defect, and not after a batch, a split or a heap yet to sort."""
    if verdict := verdict_of(name):
        return verdict.flaw_class is not None
    words = own_words(name)
    return bool(words) and all(word.isalpha() and not _among(word, _NO_VERDICT | _NEGATIONS | _GOOD) for word in words)


def folder_verdicts(folders: Collection[Path], root: Path) -> dict[Path, NameVerdict]:
    """Return the verdict on each of the folders of images under `root` that has one."""
    children: dict[Path, set[Path]] = defaultdict(set)
    lineages = {folder: _lineage(folder, root) for folder in folders}
    for lineage in lineages.values():
        for each in lineage:
            children[each.parent].add(each)
    if is_layout_folder(root.parent.name) and (root.parent / "good").is_dir():  # one kind of MVTec AD's `test`
        children[root.parent].add(root.parent / "good")
    named = {folder: verdict for sisters in children.values() for folder, verdict in _among_sisters(sisters).items()}
    # A folder that holds every image may be named after the whole data set, so only a plain verdict counts there.
    whole = set.intersection(*map(set, lineages.values())) if lineages else set()
    for folder in whole & named.keys():
        if named[folder].flaw_class or named[folder].good or " ".join(own_words(folder.name)) in _BAD:
            named[folder] = named[folder]._replace(firm=False)
        else:
            del named[folder]
    return {folder: verdict for folder, lineage in lineages.items() if (verdict := _nearest(lineage, named))}


def _among(word: str, nouns: Collection[str]) -> bool:
    return word in nouns or word.removesuffix("s") in nouns


def _lineage(folder: Path, root: Path) -> list[Path]:
    """Return the folder and those above it, up to the root. Folders above the data are named for other reasons."""
    return [each for each in (folder, *folder.parents) if each.is_relative_to(root)]


def _among_sisters(sisters: set[Path]) -> dict[Path, NameVerdict]:
    """Return the verdicts on folders with one parent. A defect's name needs sisters, to show that they are sorted."""
    own = {folder: verdict for folder in sisters if (verdict := verdict_of(folder.name))}
    defects = sum(verdict.flaw_class is not None for verdict in own.values())
    plain = {verdict.good for verdict in own.values() if verdict.flaw_class is None}
    if len(sisters) < 2:
        return {} if defects else own
    if plain == {True} or (defects >= 2 and 2 * defects >= len(sisters)):
        return {
            each: NameVerdict(False, each.name, firm=False) for each in sisters if could_name_defect(each.name)
        } | own
    return own


def _nearest(lineage: list[Path], named: dict[Path, NameVerdict]) -> NameVerdict | None:
    depth, verdict = next(((depth, named[each]) for depth, each in enumerate(lineage) if each in named), (0, None))
    below, above = [each.name for each in lineage[:depth]], [named.get(each) for each in lineage[depth + 1 :]]
    if verdict is None:
        return None
    if verdict.good:  # `good/small_knot` holds pieces that passed with a defect
        return None if any(map(verdict_of, below)) else verdict
    if verdict.flaw_class:
        return None if any(each and each.good for each in above) else verdict
    return verdict._replace(flaw_class=next(filter(could_name_defect, reversed(below)), None))

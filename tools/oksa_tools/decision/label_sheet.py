"""Reads verdicts on pieces from a CSV file as a spreadsheet saves it."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from oksa_fastpath.errors import OksaError
from oksa_fastpath.toml_files import read_text
from oksa_tools.datasets.names import folded, place_of, places_contradict
from oksa_tools.datasets.verdicts import BAD_WORDS, GOOD_WORDS

MAX_BYTES = 64 << 20

_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
_HEADINGS = {
    "file": ("file", "file name", "filename", "image", "image name", "picture", "path", "piece"),
    "verdict": ("verdict", "label", "result", "decision", "grade", "class", *GOOD_WORDS, *BAD_WORDS),
    "operator": ("operator", "inspector", "grader"),
    "confidence": ("confidence", "certainty"),
}
_TITLE_ROWS = 20  # The headings are looked for in so many rows.
_HIGHEST_RATING = 5  # Among percentages, a bare number up to this could be a share or a rating of 1 to 5.


class ImageVerdict(NamedTuple):
    """One verdict on the piece in an image file."""

    image: Path
    accept: bool
    operator: str | None = None
    confidence: float = 1.0  # above 0, and at most 1


def read_label_sheet(path: Path, images: Sequence[Path], grades: Mapping[str, bool]) -> list[ImageVerdict]:
    """Return the sheet's verdicts on `images`, and skip its rows that have none. `grades` tells which grades accept."""
    heading, rows = _read_rows(path)
    meaning = _VerdictWords(grades, heading)
    find = _ImageFinder(images)
    verdicts, bare_confidences = [], []
    for row_number, row in rows:
        try:
            if row["verdict"]:
                accept = meaning(row["verdict"])
                operator = " ".join(row.get("operator", "").split()).casefold() or None
                confidence, is_bare = _confidence(row.get("confidence", ""))
                verdicts.append(ImageVerdict(find(row["file"]), accept, operator, confidence))
                if is_bare:
                    bare_confidences.append((row_number, len(verdicts) - 1))
        except ValueError as error:
            raise OksaError(f"{path}, line {row_number}: {error}") from None
    if not verdicts:
        raise OksaError(f"{path}: no row has a verdict")
    return _in_one_scale(path, verdicts, bare_confidences)


def _read_rows(path: Path) -> tuple[str, Iterator[tuple[int, dict[str, str]]]]:
    """Return the heading of the verdicts, and the rows below it. The separator is the one that splits the headings."""
    texts = read_text(path, "label sheet", MAX_BYTES).splitlines(keepends=True)
    try:
        for number, text in enumerate(texts[:_TITLE_ROWS], 1):
            for separator in ",;\t|":
                cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
                headings = [_plain(cell) for cell in cells]
                if columns := _find_columns(path, headings):
                    rows = _rows_below(texts, number, separator, headings)
                    return headings[columns["verdict"]], _named(path, rows, columns, len(headings))
    except csv.Error as error:
        raise OksaError(f"{path}: not a CSV file: {error}") from error
    raise OksaError(f"{path}: no row of headings names the columns 'file' and 'verdict'; add one above the rows")


def _rows_below(texts: list[str], number: int, separator: str, headings: list[str]) -> list[tuple[int, list[str]]]:
    """Return the rows after row `number`, each with its own number and a cell for every heading."""
    reader = csv.reader(texts[number:], delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    for cells in reader:
        if [_plain(cell) for cell in cells] != headings:  # Sheets that were joined repeat their headings.
            rows.append((number + reader.line_num, cells + [""] * (len(headings) - len(cells))))
    return rows


def _named(
    path: Path, rows: list[tuple[int, list[str]]], columns: dict[str, int], width: int
) -> Iterator[tuple[int, dict[str, str]]]:
    for row_number, row in rows:
        if "".join(row[width:]).strip():
            raise OksaError(f"{path}, line {row_number}: more cells than headings; put quotes round a number like 0,8")
        yield row_number, {name: row[column].strip() for name, column in columns.items()}


def _find_columns(path: Path, cells: list[str]) -> dict[str, int]:
    """Return the column of each heading that the cells have, or nothing if they lack the file or the verdict."""
    found = {name: [n for n, cell in enumerate(cells) if cell in headings] for name, headings in _HEADINGS.items()}
    if not (found["file"] and found["verdict"]):
        return {}
    columns = {}
    for name, candidates in found.items():
        candidates = [column for column in candidates if cells[column] == name] or candidates
        if len(candidates) > 1:
            names = " and ".join(f"'{cells[column]}'" for column in candidates)
            raise OksaError(f"{path}: {names} could each be the {name}; head only the right one '{name}'")
        if candidates:
            columns[name] = candidates[0]
    return columns


def _plain(cell: str) -> str:
    """Return a heading as it is compared: `Confidence (%)` as `confidence`, and `file_name` as `file name`."""
    return " ".join(re.sub(r"\([^()]*\)|[_%?:]", " ", folded(cell)).split())


class _VerdictWords:
    """Tells whether a cell accepts. Every sign of it counts, as `B` and `B (recut)` may be two grades."""

    def __init__(self, grades: Mapping[str, bool], heading: str) -> None:
        self._grades = grades
        self._words = dict.fromkeys(GOOD_WORDS, True) | dict.fromkeys(BAD_WORDS, False)
        if heading in GOOD_WORDS + BAD_WORDS:  # Only such a heading says what 1 means.
            self._words |= dict.fromkeys(_YES, heading in GOOD_WORDS) | dict.fromkeys(_NO, heading in BAD_WORDS)
        self._words = {self._spelling(word): accept for word, accept in self._words.items()}
        self._alike: dict[str, list[str]] = defaultdict(list)
        for name in grades:
            self._alike[self._spelling(name)].append(name)
        # Under a heading such as `accept`, 1 is an answer even if a grade has that name.
        for answer in self._words.keys() & {*_YES, *_NO}:
            self._alike.pop(answer, None)

    def __call__(self, cell: str) -> bool:
        word = self._spelling(cell)
        if alike := self._alike.get(word):
            accepts = {self._grades[name] for name in ([cell] if cell in alike else alike)}
            if len(accepts) > 1:
                raise ValueError(f"'{cell}' could be the grade {' or '.join(alike)}; write it exactly")
            return accepts.pop()
        if word in self._words:
            return self._words[word]
        if word in _YES + _NO:
            raise ValueError(f"'{cell}' could mean good or bad; head the column 'accept' or 'reject'")
        grades = ", ".join(self._grades)
        raise ValueError(f"'{cell[:40]}' is not a verdict; write good or bad, or one of the grades {grades}")

    @staticmethod
    def _spelling(text: str) -> str:
        return re.sub(r"[\s_]", "", folded(text))


def _confidence(cell: str) -> tuple[float, bool]:
    """Return the value, and whether it was a bare number, which may be a share or a percentage."""
    if not cell:
        return 1.0, False
    number = re.fullmatch(r"(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(%?)", folded(cell))
    if not number or not 0 < (value := float(number[1].replace(",", "."))) <= 100:
        raise ValueError(f"the confidence is '{cell[:40]}'; write a share like 0.8, or 80 %, above 0")
    return (value / 100, False) if number[2] else (value, True)


def _in_one_scale(path: Path, verdicts: list[ImageVerdict], bare: list[tuple[int, int]]) -> list[ImageVerdict]:
    """Take all bare confidences as percentages if any is over 1. `bare` holds the row number and the index of each."""
    if any(verdicts[index].confidence > 1 for _, index in bare):
        for row_number, index in bare:
            if (value := verdicts[index].confidence) <= _HIGHEST_RATING:
                raise OksaError(
                    f"{path}, line {row_number}: the confidence {value:g} is ambiguous here; write it with %"
                )
            verdicts[index] = verdicts[index]._replace(confidence=value / 100)
    return verdicts


class _ImageFinder:
    """Finds an image by any tail of its path, with or without its ending, in any letter case."""

    def __init__(self, images: Sequence[Path]) -> None:
        self._by_tail: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._folders = {folded(name) for folder in {image.parent for image in images} for name in folder.parts}
        for image in images:
            *folders, _ = map(folded, image.parts)
            # A spreadsheet takes a name like 0042 for a number.
            for name in {image.name, image.stem, str(int(image.stem)) if image.stem.isdecimal() else image.stem}:
                for start in range(len(folders) + 1):
                    self._by_tail[*folders[start:], folded(name)].append(image)

    def __call__(self, written: str) -> Path:
        names = PureWindowsPath(folded(written)).parts
        tails = [names[start:] for start in range(len(names))]  # the longest first
        found = next((self._by_tail[tail] for tail in tails if tail in self._by_tail), [])
        found = [image for image in found if not self._is_elsewhere(names[-2:-1], image)]
        if len(found) > 1:
            raise ValueError(f"'{written}' could be {found[0]} or {found[1]}; add its folder or its ending")
        if not found:
            raise ValueError(f"no image is named '{written[:200]}'; correct the name, or delete the row")
        return found[0]

    def _is_elsewhere(self, written_folder: tuple[str, ...], image: Path) -> bool:
        """Tell whether an image is only a namesake of a missing one, whose folder is another of the data's."""
        own = [folded(name) for name in image.parent.parts]
        if not written_folder or written_folder[0] in own:
            return False
        places = set(place_of(written_folder)), set(place_of(own[-1:]))
        return written_folder[0] in self._folders or places_contradict(*places)

"""What the names of folders say: whether they hold images or labels, and which part of a data set."""

import re
import unicodedata
from collections.abc import Iterable, Set
from functools import lru_cache

_IMAGE_WORDS = {"image", "images", "img", "imgs", "jpegimages", "pictures", "pics", "photos"}
_MASK_WORDS = {"mask", "masks", "gt", "segmentation", "segmentations", "segmentationclass", "segmentationclasspng"}
_MASK_WORDS |= {"segmentationobject", "segmentationobjectpng"}
_LABEL_WORDS = {"label", "labels", "labeltxt", "annotation", "annotations", "anno", "annot", "ann", "labelme"}
_LABEL_WORDS |= {"xml", "xmls", "json", "jsons", "txt", *_MASK_WORDS}
_CONTENT_WORDS = {"coco", "voc", "yolo", *_IMAGE_WORDS, *_LABEL_WORDS}
SPLITS = {"train", "val", "test"}
# Each of these spellings becomes its replacement. "Bouding Boxes" is as the lumber set has it.
_SPELLINGS = [
    (r"ground[ _-]?truths?", "gt"),
    (r"semantic[ _-]?maps", "masks"),
    (r"boun?ding[ _-]?boxes", "labels"),
    (r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(annot)?(?![a-z])", r" \1 \2 "),
    (r"(?<![a-z])(images|labels|masks|annotations)(?=[0-9])", r"\1 "),
]


def folded(name: str) -> str:
    """Normalise a name for comparing: macOS stores an accent apart from its letter, and Windows ignores case."""
    return unicodedata.normalize("NFKC", name).casefold()


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    """Return the words of a name in one spelling: `Validation_Images` gives val and images."""
    name = folded(name)
    for spelling, replacement in _SPELLINGS:
        name = re.sub(spelling, replacement, name)
    return tuple(re.findall(r"[^\W_]+", name))


def own_words(name: str) -> list[str]:
    """Return the words of a name that tell neither the kind of its files nor a split."""
    return [word for word in words_of(name) if word not in _CONTENT_WORDS and word not in SPLITS]


def place_of(folders: Iterable[str]) -> tuple[str, ...]:
    """Return what tells a path from others, whatever kind of file it holds.

    `labels/train/day_1` and `Training_Images/Day1` have the same place: train and day1.
    """
    place: list[str] = []
    for name in folders:
        place += [word for word in words_of(name) if word in SPLITS]
        place += filter(None, ["".join(own_words(name))])
    return tuple(place)


def places_contradict(first: Set[str], second: Set[str]) -> bool:
    """Tell whether two places are surely not the same: two splits, or two of a series such as day1 and day2."""

    def series(words: Set[str]) -> set[str]:
        return {"split" if word in SPLITS else re.sub(r"[0-9]+", "0", word) for word in words}

    return not series(first - second).isdisjoint(series(second - first))


def is_layout_folder(name: str) -> bool:
    """Tell whether a name is only that of a data set's own subfolder, such as `images`, `val` or `train2017`."""
    own = own_words(name)
    return len(own) < len(words_of(name)) and all(word.isdecimal() for word in own)


def is_image_folder(name: str) -> bool:
    """Tell whether a name says that the folder holds images."""
    return not _IMAGE_WORDS.isdisjoint(words_of(name))


def is_label_folder(name: str) -> bool:
    """Tell whether a name says that the folder holds label files or masks."""
    return not _LABEL_WORDS.isdisjoint(words_of(name)) and (is_mask_folder(name) or not is_image_folder(name))


def is_mask_folder(name: str) -> bool:
    """Tell whether a name says that the folder holds masks."""
    return not _MASK_WORDS.isdisjoint(words_of(name))

"""Finds the image that an entry means, and never takes a namesake in another folder for a missing one."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from oksa_fastpath.images import is_image
from oksa_tools.datasets.entries import Entry
from oksa_tools.datasets.names import SPLITS, folded, is_image_folder, place_of, places_contradict, words_of
from oksa_tools.datasets.verdicts import verdict_of

# Label Studio puts these before a name. Eight digits that read as a date are the camera's own.
_UPLOAD_FOLDER = re.compile(r"^(.*/)?upload/[0-9]+/")
_UPLOAD_PREFIX = re.compile(r"^(?!20[0-9]{2}[01][0-9][0-3][0-9])[0-9a-f]{8}(-|__)")
_CACHE_PREFIX = re.compile(r"^[0-9a-f]{8}__")
_TELLING_FOLDERS = 3  # of a stated path, from its end; those before them are another machine's


class Doubt(IntEnum):
    """How far the path of an entry and that of its image differ."""

    NONE = 0
    RENAMED = 1  # The entry's path or name has a part that the image's lacks.
    ELSEWHERE = 2  # Each of the two paths has a folder that the other lacks.


class Match(NamedTuple):
    """The image of an entry."""

    image: Path
    doubt: Doubt = Doubt.NONE
    by_folder: bool = True  # whether more than the name leads to it: its path, or a folder's name that both have
    rival: Path | None = None  # another image that fits as well


class ImageIndex:
    """The images under the folder `top`, by their paths, their names and the places of their folders."""

    def __init__(self, images: Collection[Path], top: Path) -> None:
        self._top = top
        self._by_path = {str(image): image for image in images}
        self._by_stem: dict[str, dict[Path, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for image in images:
            for stem in {image.stem, _CACHE_PREFIX.sub("", image.stem)}:
                self._by_stem[folded(stem)][image.parent].append(image)
        self._places = {folder: self._place(folder) for folder in {image.parent for image in images}}
        self._by_place: dict[tuple[str, ...], set[Path]] = defaultdict(set)
        self._by_word: dict[str, set[Path]] = defaultdict(set)
        for folder, place in self._places.items():
            self._by_place[place].add(folder)
            for word in place:
                self._by_word[word].add(folder)

    def has_namesake(self, name: str) -> bool:
        """Tell whether any image has this file's name, but for the ending."""
        return bool(self._namesakes(name)[0])

    def find(self, entries: Sequence[Entry]) -> list[Match | None]:
        """Return the image of each entry, or None if it is missing.

        An entry with a doubt gives way to one with less, which has the better claim to the image or to its folder.
        """
        matches = self._find_names(entries, [entry.names[0] for entry in entries])
        if not all(matches):  # The entries that were found stay in, as they show where the others' images lie.
            names = [entry.names[0 if match else -1] for entry, match in zip(entries, matches, strict=True)]
            for index, late in enumerate(self._find_names(entries, names)):
                if late and not matches[index]:
                    matches[index] = late._replace(doubt=max(late.doubt, Doubt.RENAMED))
        claims: dict[Path, Doubt] = {}
        for match in filter(None, matches):
            for claimed in match.image, match.image.parent:
                claims[claimed] = min(match.doubt, claims.get(claimed, match.doubt))

        def stands(match: Match) -> bool:
            return match.doubt == claims[match.image.parent if match.doubt == Doubt.ELSEWHERE else match.image]

        return [match if match and stands(match) else None for match in matches]

    def _find_names(self, entries: Sequence[Entry], paths: list[str]) -> list[Match | None]:
        groups: dict[tuple[Path, str, str], dict[int, str]] = defaultdict(dict)
        for index, (entry, path) in enumerate(zip(entries, paths, strict=True)):
            folder, name = posixpath.split(self._plain(path))
            groups[entry.source.parent, folder, entry.title][index] = name
        matches: dict[int, Match | None] = {}
        for key, names in groups.items():
            matches |= zip(names, self._find_group(*key, list(names.values())), strict=True)
        return [matches[index] for index in range(len(entries))]

    def _plain(self, written: str) -> str:
        """Return a path with forward slashes, and without what Label Studio adds to it."""
        path = unquote(written.rpartition("?d=")[2]) if "?d=" in written else written
        path = unquote(path.partition("?")[0]) if "://" in path else path
        return path.replace("\\", "/").strip()

    def _find_group(self, base: Path, folder: str, title: str, names: list[str]) -> list[Match | None]:
        """Find images that label files in the folder `base` place in one `folder`, and so lie in one folder here."""
        stated = self._stated_folder(base, folder)
        direct = [self._at(stated, name) for name in names] if stated else [None] * len(names)
        if all(direct):
            return [Match(image) for image in direct if image]
        namesakes = [self._namesakes(name) for name in names]
        holders = {holder for found, _ in namesakes for holder in found}
        titled = [word for word in words_of(title) if word in SPLITS or word in self._by_word]
        parts = _UPLOAD_FOLDER.sub("", f"{folder}/").split("/")[-_TELLING_FOLDERS - 1 :]
        place = tuple(dict.fromkeys([*self._place(base), *place_of(parts), *titled]))
        if stated and (any(direct) or stated in holders or (folder and stated in self._places)):
            homes, place = {stated}, self._place(stated)
        else:
            homes = self._homes(place, holders)
        return [
            Match(image) if image else self._choose(name, *found, homes, set(place))
            for image, name, found in zip(direct, names, namesakes, strict=True)
        ]

    def _stated_folder(self, base: Path, folder: str) -> Path | None:
        """Return the folder that a path leads to, from the label file or from a folder above it."""
        starts = [base, *(each for each in base.parents if each.is_relative_to(self._top))] if folder else [base]
        paths = (os.path.normpath(start / folder) for start in starts)
        return next((Path(path) for path in paths if os.path.isdir(path)), None)  # noqa: PTH112 (never raises)

    def _at(self, folder: Path, name: str) -> Path | None:
        if image := self._by_path.get(os.path.join(folder, name)):  # noqa: PTH118 (a tenth of the time)
            return image
        if folder in self._places:
            return None
        path = folder / name
        return path if is_image(path) and os.path.isfile(path) else None  # noqa: PTH113 (never raises)

    def _namesakes(self, name: str) -> tuple[dict[Path, list[Path]], Doubt]:
        """Return the images of this name by their folders. The name may have any ending, two of them, or none."""
        stem = posixpath.splitext(name)[0]
        stems = [name, stem, unquote(stem), *([posixpath.splitext(stem)[0]] if is_image(Path(stem)) else [])]
        for each in stems:
            if found := self._by_stem.get(folded(each)):
                return found, Doubt.NONE
        for each in stems:
            while (shorter := _UPLOAD_PREFIX.sub("", each)) != each:
                if found := self._by_stem.get(folded(each := shorter)):
                    return found, Doubt.RENAMED
        return {}, Doubt.NONE

    def _homes(self, place: tuple[str, ...], holders: set[Path]) -> set[Path]:
        """Return the folders that labels at this place may be for. `holders` have an image of one of their names."""
        exact = self._by_place.get(place, set())
        if exact & holders:
            return exact
        if exact and (place or any(is_image_folder(folder.name) for folder in exact)):
            return {holder for holder in holders if not exact.isdisjoint(holder.parents)}
        shared = Counter(folder for word in place for folder in self._by_word.get(word, ()))
        most = max(shared.values(), default=0)
        return {holder for holder in holders if shared[holder] == most}

    def _choose(
        self, name: str, namesakes: dict[Path, list[Path]], doubt: Doubt, homes: set[Path], place: set[str]
    ) -> Match | None:
        places = {folder: set(self._places[folder]) for folder in namesakes.keys() & homes}
        images = [image for folder, own in places.items() if not _differ(place, own) for image in namesakes[folder]]
        if not images:
            return None

        def misfit(image: Path) -> tuple[bool, bool]:
            return bool(places[image.parent] - place), folded(image.name) != folded(name)

        best, *others = sorted(images, key=lambda image: (misfit(image), image))
        own = places[best.parent]
        if place - own:
            doubt = Doubt.ELSEWHERE if own - place else Doubt.RENAMED
        return Match(
            best, doubt, bool(own & place), others[0] if others and misfit(others[0]) == misfit(best) else None
        )

    def _place(self, folder: Path) -> tuple[str, ...]:
        parts = folder.relative_to(self._top).parts if folder.is_relative_to(self._top) else ()
        return tuple(dict.fromkeys(place_of(parts)))


def _differ(first: set[str], second: set[str]) -> bool:
    """Tell whether two places contradict each other, or are named after different verdicts."""
    if first <= second or second <= first:
        return False
    return places_contradict(first, second) or all(
        any(map(verdict_of, own)) for own in (first - second, second - first)
    )

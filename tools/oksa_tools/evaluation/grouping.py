"""Tells from their names which image files are the faces of one piece."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry.mounting import AROUND, Mounting, repeated_side
from oksa_fastpath.result import Side
from oksa_tools.datasets import Sample

_NOT_A_WORD = r"(?<![^\W\d_])"  # No letter comes before.
_SIDE = rf"{_NOT_A_WORD}(top|bottom|left|right)(?![^\W\d_])"
_CAMERA = rf"{_NOT_A_WORD}(?:face|camera|cam)[-_ ]?(\d+)"
_LAST_NUMBER = r"[-_ .#](\d+)$"
_FOLDER_NUMBER = r"(?<![^/])(\d+)(?=/)"

# Takes a file's name, and returns the piece's name and the face's index; or None if it names no face.
_Reader = Callable[[str], tuple[str, int] | None]


class PieceFiles(NamedTuple):
    """The images of one piece."""

    name: str  # the files' path from their common folder, without the face and the suffix
    faces: tuple[Sample | None, ...]  # None for a face that has no file

    @property
    def samples(self) -> list[Sample]:
        """The faces that have a file."""
        return [sample for sample in self.faces if sample]


def parse_faces(text: str) -> list[Mounting]:
    """Parse the sides of a piece's faces, like "top,bottom:mirrored,left", or only their number."""
    if text.strip().isdecimal() and 1 <= int(text) <= len(AROUND):
        return [Mounting()] * int(text)
    mountings = []
    for word in re.split(r"\s*[,;]\s*|\s+", text.strip(" ,;").lower()):
        side = next((side for side in AROUND if word in (side, f"{side}:mirrored")), None)
        if side is None:
            raise OksaError(
                f"--faces is {text!r}; list sides like top,bottom:mirrored,left, or give a number up to {len(AROUND)}"
            )
        mountings.append(Mounting(side=side, mirrored=word != side))
    if twice := repeated_side([mounting.side for mounting in mountings]):
        raise OksaError(f"--faces names the {twice} side twice")
    return mountings


def format_faces(mountings: Sequence[Mounting]) -> str:
    """Return the text that `parse_faces` reads as these mountings."""
    sides = [f"{each.side}{':mirrored' * each.mirrored}" for each in mountings if each.side]
    return ",".join(sides) or str(len(mountings))


def group_faces(samples: Sequence[Sample], sides: Sequence[Side | None]) -> list[PieceFiles]:
    """Group images into pieces that have these faces, in the order of their first files. Raises OksaError if it cannot.

    Files of one piece differ only in their face, which the name or a folder gives: `12_top.png`, `top/12.png`,
    `cam1/12.png` or `12-1.png`. The pages of one file can be the faces too. Failing all that, as many files as there
    are faces are one piece, in the order given. With one face, each image is a piece.
    """
    root = os.path.commonpath([os.path.abspath(sample.path.parent) for sample in samples])  # noqa: PTH100
    if len(sides) == 1:
        return [PieceFiles(os.path.relpath(sample.address, root), (sample,)) for sample in samples]
    paged = {sample.path for sample in samples if sample.page}
    names = [
        Path(os.path.relpath(sample.path, root)).with_suffix("").as_posix()
        + (f"#{sample.page + 1}" if sample.path in paged else "")
        for sample in samples
    ]
    best = max(
        ([read(name) for name in names] for read in _readers(names, sides)), key=lambda found: -found.count(None)
    )
    if None not in best:
        return _collect(samples, [each for each in best if each], len(sides))
    if len(samples) == len(sides) and not (any(sides) and any(_last(_SIDE, name) for name in names)):
        return [PieceFiles(names[0], tuple(samples))]
    raise OksaError(
        f"{samples[best.index(None)].address}: its name does not say which of the {len(sides)} faces it shows; "
        f"name the files like 12_{sides[0] or 1}.png or {sides[0] or 'face1'}/12.png"
    )


def whole_pieces(samples: Sequence[Sample], sides: Sequence[Side | None]) -> tuple[list[PieceFiles], list[str]]:
    """Return the pieces that have an image of every face, and a note if others are left out."""
    pieces = group_faces(samples, sides)
    lacking = [piece.name for piece in pieces if None in piece.faces]
    if len(lacking) == len(pieces):
        raise OksaError(f"no piece has a labelled image of each of its {len(sides)} faces; see, for one, {lacking[0]}")
    notes = [f"left out {len(lacking)} pieces that lack a labelled face, such as {lacking[0]}"] if lacking else []
    return [piece for piece in pieces if None not in piece.faces], notes


def _readers(names: list[str], sides: Sequence[Side | None]) -> Iterator[_Reader]:
    """Yield the ways to read a face from a name, the surest first."""
    yield _reader(_SIDE, {side: index for index, side in enumerate(sides) if side})
    for pattern in _CAMERA, _LAST_NUMBER, _FOLDER_NUMBER:
        numbers = {found[1] for name in names if (found := _last(pattern, name))}
        # `oksa pull` counts the faces from 0. Numbers with leading zeros, such as 0001, are those of pieces.
        first = 0 if "0" in numbers else 1
        yield _reader(pattern, {str(first + index): index for index in range(len(sides))})


def _reader(pattern: str, indices: dict[str, int]) -> _Reader:
    def read(name: str) -> tuple[str, int] | None:
        found = _last(pattern, name)
        if not found or found[1].lower() not in indices:
            return None
        # The face may stand twice, as in `top/12_top.png`.
        rest = re.sub(pattern, lambda each: "" if each[1].lower() == found[1].lower() else each[0], name, flags=re.I)
        return "/".join(filter(None, (part.strip("-_ .") for part in rest.split("/")))), indices[found[1].lower()]

    return read


def _last(pattern: str, name: str) -> re.Match[str] | None:
    return next(reversed(list(re.finditer(pattern, name, re.I))), None)


def _collect(samples: Sequence[Sample], places: list[tuple[str, int]], count: int) -> list[PieceFiles]:
    pieces: dict[str, list[Sample | None]] = {}
    for sample, (name, face) in zip(samples, places, strict=True):
        faces = pieces.setdefault(name, [None] * count)
        if other := faces[face]:
            raise OksaError(f"{other.address} and {sample.address} both show face {face + 1} of one piece")
        faces[face] = sample
    return [PieceFiles(name or "piece", tuple(faces)) for name, faces in pieces.items()]

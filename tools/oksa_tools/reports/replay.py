"""Stored pieces under another recipe, or other rules."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

from msgspec import structs

from oksa_daemon.records.record import Record
from oksa_daemon.store.repaint import inspection_hash
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, Rules, grade
from oksa_fastpath.grading.faces import unseen_by
from oksa_fastpath.result import Face, PixelSize, Result
from oksa_tools.parallel import parallel_map
from oksa_tools.remote.png import decode_image
from oksa_tools.remote.source import RecordSource

if TYPE_CHECKING:
    from oksa_fastpath import Inspector


def replay(
    source: RecordSource, recipe: Recipe, records: Iterable[Record], jobs: int | None = None, cluster: str | None = None
) -> Iterator[tuple[Record, Result | None]]:
    """Yield each record, in order, with the result that this recipe would give, or None if too little was kept.

    A recipe that differs only in its grading needs no image.
    """
    inspection = inspection_hash(recipe)

    def gather(record: Record) -> tuple[Record, list[bytes] | None]:
        if record.outcome == "graded" and record.inspection == inspection:
            return record, []
        if record.has_images:
            files = [png for face in record.images if (png := source.image_file(record.id, face))]
            return record, files if len(files) == len(record.faces) else None
        return record, None

    return parallel_map(partial(_replay_piece, recipe), map(gather, records), jobs=jobs, cluster=cluster)


def regrade(source: RecordSource, rules: Rules, records: Iterable[Record]) -> Iterator[tuple[Record, Result | None]]:
    """Yield each record with the result that its own revision would give under these rules, from the stored defects.

    That is None for a piece that was not graded, or whose revision the station no longer holds. Raises OksaError if the
    rules do not fit a revision's classes or a piece's faces.
    """

    @cache
    def grading_of(revision: str) -> Grading | None:
        if (judge := source.judge(revision)) is None:
            return None
        grading = judge.grading.with_rules(rules)
        grading.check_classes(judge.boundaries.class_names[1:])
        return grading

    for record in records:
        grading = grading_of(record.result.revision) if record.outcome == "graded" else None
        faces = [face for face in record.faces if face]
        yield record, _graded(grading, faces, record.result.revision) if grading else None


def _graded(grading: Grading, faces: list[Face], revision: str) -> Result:
    if missing := unseen_by(grading.rules, [face.side for face in faces]):
        raise OksaError(f"{missing}, which the recorded pieces lack")
    return grade(grading, faces, revision)


def _replay_piece(recipe: Recipe, piece: tuple[Record, list[bytes] | None]) -> tuple[Record, Result | None]:
    record, files = piece
    if files is None:
        return record, None
    faces = [
        _mounted(
            _inspector(recipe, record.pixel_sizes[face]).inspect_face(decode_image(png), face).face, record.faces[face]
        )
        for face, png in enumerate(files)
    ]
    return record, grade(recipe.grading, faces or [face for face in record.faces if face], recipe.revision)


def _mounted(face: Face, recorded: Face | None) -> Face:
    return structs.replace(face, side=recorded.side, mirrored=recorded.mirrored) if recorded else face


@lru_cache(maxsize=8)
def _inspector(recipe: Recipe, pixel_size: PixelSize | None) -> "Inspector":
    from oksa_fastpath import Inspector

    return Inspector(recipe, pixel_size)

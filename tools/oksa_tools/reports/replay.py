"""Stored pieces under another recipe."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from oksa_daemon.records.record import Record
from oksa_daemon.store.repaint import inspection_hash
from oksa_fastpath import Recipe
from oksa_fastpath.grading import grade
from oksa_fastpath.result import PixelSize, Result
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


def _replay_piece(recipe: Recipe, piece: tuple[Record, list[bytes] | None]) -> tuple[Record, Result | None]:
    record, files = piece
    if files is None:
        return record, None
    faces = [
        _inspector(recipe, record.pixel_sizes[face]).inspect_face(decode_image(png), face).face
        for face, png in enumerate(files)
    ]
    return record, grade(recipe.grading, faces or [face for face in record.faces if face], recipe.revision)


@lru_cache(maxsize=8)
def _inspector(recipe: Recipe, pixel_size: PixelSize | None) -> "Inspector":
    from oksa_fastpath import Inspector

    return Inspector(recipe, pixel_size)

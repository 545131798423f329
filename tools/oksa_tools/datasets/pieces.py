"""Lists the pieces in folders and files for inspecting them, with no regard to labels."""

from collections.abc import Sequence
from pathlib import Path

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import list_pages, settle_bit_depth
from oksa_tools.datasets.contents import list_contents, no_pieces
from oksa_tools.datasets.dataset import BIT_DEPTH_ADVICE, Dataset, Sample
from oksa_tools.datasets.notes import Notes


def list_pieces(paths: Sequence[Path], bit_depth: int | None, output: Path | None = None) -> Dataset:
    """Return a sample for each page, in the order and under the paths that were given.

    `output` is a folder of pictures that an earlier run may have written among the images, and which is left out.
    """
    files, notes, pictures = list[Path](), Notes(), output and output.resolve()
    for path in paths:
        if not path.exists():
            raise OksaError(f"{path}: no such image or folder")
        found = [path]
        if path.is_dir():
            contents = list_contents(path, look_beside=False)
            contents.note_left_out(notes, None)
            if not (found := contents.images):
                raise no_pieces(path, notes)
        if pictures and pictures.is_relative_to(path.resolve()):
            found = [file for file in found if not file.resolve().is_relative_to(pictures)]
        if not found:
            raise OksaError(f"--overlay {output} holds the images themselves; name another folder")
        files += found
    pages = list_pages(files)
    bit_depth = settle_bit_depth(pages, bit_depth, BIT_DEPTH_ADVICE)
    samples = [Sample(page.path, None, page=page.number, bit_depth=bit_depth) for page in pages]
    return Dataset(samples, [], notes.sentences(), bit_depth=bit_depth)

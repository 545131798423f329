"""The recipes that this user has worked on, which the studio's first page offers to open again."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.packed import PACKED_RECIPE_FILE
from oksa_fastpath.storage import FileFormat, Stored, content_hash, unpack
from oksa_tools.studio.boards import printable
from oksa_tools.studio.drafts import has_unsaved_work

_OFFERED = 6
_LOOKED_AT = 30  # of the recipes in the current folder, and of the visits: the latest


class Visit(Stored, frozen=True):
    """A recipe that a studio had open, and the images that it showed."""

    recipe: str
    images: str


VISIT_FILE = FileFormat("visit", Visit, max_bytes=1 << 20)


class EarlierWork(Struct, rename="camel"):
    """A recipe on offer. `time` is when it was last saved or opened, in Unix seconds."""

    path: str
    name: str
    time: float
    of_these_images: bool
    unsaved: bool


def note_visit(folder: Path, recipe: Path, images: Path | None) -> None:
    """Remember in the drafts' `folder` that this recipe is open. It is only a convenience, so it never fails."""
    with suppress(OksaError):
        visit = Visit(printable(str(recipe)), printable(str(images or "")))
        VISIT_FILE.save(visit, folder / f"{content_hash(visit.recipe)}.visit")


def earlier_work(folder: Path, images: Path | None) -> list[EarlierWork]:
    """Return the recipes that were open lately or lie in the current folder, with those of these images first."""
    found: dict[str, tuple[float, set[str]]] = {}  # by path: the time, and the folders of images that go with it
    for path in _latest(Path.cwd(), "*.oksa"):
        with suppress(OksaError):
            trained_on = PACKED_RECIPE_FILE.load(path).get("trained_on")
            found[str(path)] = path.stat().st_mtime, {unpack(bytes(trained_on), str) if trained_on else ""}
    for path in _latest(folder, "*.visit"):
        with suppress(OksaError):
            if Path((visit := VISIT_FILE.load(path)).recipe).is_file():
                time, folders = found.get(visit.recipe, (0, set()))
                found[visit.recipe] = max(time, path.stat().st_mtime), folders | {visit.images}
    offers = [
        EarlierWork(path, Path(path).name, time, str(images) in folders, has_unsaved_work(folder, path))
        for path, (time, folders) in found.items()
        if path.isprintable()
    ]
    return sorted(offers, key=lambda offer: (offer.of_these_images, offer.time), reverse=True)[:_OFFERED]


def _latest(folder: Path, pattern: str) -> list[Path]:
    files = [path for path in folder.glob(pattern) if path.is_file()]
    return sorted(files, key=lambda path: path.stat().st_mtime)[-_LOOKED_AT:]

"""From a station to the engineer's files."""

from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from time import localtime, strftime

from oksa_daemon.parts import describe_change, merge
from oksa_daemon.records.record import Query
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Defect
from oksa_fastpath.storage import write_durably
from oksa_tools.remote.bases import BaseRevision
from oksa_tools.remote.client import StationClient
from oksa_tools.remote.source import pages


@dataclass
class Pulled:
    """What became of a file that was pulled into."""

    revision: str  # the station's
    number: int | None  # None for whichever is selected
    set_aside: Path | None = None  # where unpushed work that is no longer in the file was put
    merged: str | None = None  # the unpushed changes that are still in it, in words
    clashes: list[str] = field(default_factory=list)  # where the station's change has replaced one of them


def pull_recipe(
    client: StationClient, path: Path, revision: str | None = None, merging: bool = False, number: int | None = None
) -> Pulled:
    """Save a station's recipe as `path`. Unpushed work in that file is set aside or, with `merging`, merged in.

    It is that of the recipe `number`, or else of the one that is noted for the file, or else of the selected one.
    """
    number = number or client.bases.number(path)
    old = Recipe.load(path) if path.exists() else None  # a file of another kind is refused, not overwritten
    theirs = recipe = client.pull(revision, number=number)
    pulled, base = Pulled(theirs.revision, number), client.bases.get(path)
    if old is not None and old.revision not in (theirs.revision, base):
        if merging:
            merged = merge(client.pull(base, as_base=True, number=number), theirs, old)
            recipe, pulled.merged, pulled.clashes = (
                merged.recipe,
                describe_change(theirs, merged.recipe),
                merged.clashes,
            )
        if pulled.clashes or not merging:
            pulled.set_aside = path.with_stem(f"{path.stem}-{old.revision[:8]}")
            old.save(pulled.set_aside)
    recipe.replace(trained_on=(old and old.trained_on) or recipe.trained_on).save(path)
    client.bases.set(path, BaseRevision(theirs.revision))
    if number:
        client.bases.set_number(path, number)
    return pulled


@dataclass
class PulledImages:
    """What became of a folder that images were pulled into."""

    count: int = 0  # of the files that were asked for and are there now
    fetched: dict[Path, list[Defect]] = field(default_factory=dict)  # the new ones, with what the line found on them


def pull_images(client: StationClient, folder: Path, count: int, number: int | None = None) -> PulledImages:
    """Save the images of the latest `count` inspected pieces that have them.

    A file that is in the folder already is not fetched again. With a recipe `number`, only its pieces count.
    """
    query = Query(with_images=True, product=str(number) if number else None)
    records = (record for record in pages(client.pieces, query) if record.result.inspected)
    pulled = PulledImages()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for record in islice(records, count):
            for face in record.images:
                path = folder / f"{strftime('%Y%m%d-%H%M%S', localtime(record.time))}-{record.id}-{face}.png"
                if not path.exists() and (png := client.image_file(record.id, face)):
                    write_durably(path, png)
                    pulled.fetched[path] = inspected.defects if (inspected := record.faces[face]) else []
                pulled.count += path.exists()
    except OSError as error:
        raise OksaError(f"{folder}: cannot write the images: {error.strerror}") from error
    if not pulled.count:
        raise OksaError(f"{client.address.name} holds no images yet; let some pieces pass, and check records.images_gb")
    return pulled

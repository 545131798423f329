"""From a station to the engineer's files."""

from itertools import islice
from pathlib import Path
from time import localtime, strftime

from oksa_daemon.records.record import Query
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import write_durably
from oksa_tools.remote.client import StationClient
from oksa_tools.remote.source import pages


def pull_recipe(client: StationClient, path: Path, revision: str | None = None) -> tuple[str, Path | None]:
    """Save a station's recipe as `path`. Returns its revision, and where any unpushed work in that file was put."""
    old = Recipe.load(path) if path.exists() else None  # a file of another kind is refused, not overwritten
    recipe, kept = client.pull(revision), None
    if old is not None:
        recipe = recipe.replace(trained_on=old.trained_on or recipe.trained_on)
        if old.revision not in (recipe.revision, client.bases.get(path)):
            old.save(kept := path.with_stem(f"{path.stem}-{old.revision[:8]}"))
    recipe.save(path)
    client.bases.set(path, recipe.revision)
    return recipe.revision, kept


def pull_images(client: StationClient, folder: Path, count: int) -> int:
    """Save the images of the latest `count` inspected pieces that have them, and return the number of files.

    A file that is in the folder already is not fetched again.
    """
    records = (record for record in pages(client.pieces, Query(with_images=True)) if record.result.inspected)
    saved = 0
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for record in islice(records, count):
            for face in record.images:
                path = folder / f"{strftime('%Y%m%d-%H%M%S', localtime(record.time))}-{record.id}-{face}.png"
                if not path.exists() and (png := client.image_file(record.id, face)):
                    write_durably(path, png)
                saved += path.exists()
    except OSError as error:
        raise OksaError(f"{folder}: cannot write the images: {error.strerror}") from error
    if not saved:
        raise OksaError(f"{client.address.name} holds no images yet; let some pieces pass, and check records.images_gb")
    return saved

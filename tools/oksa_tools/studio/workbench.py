"""The state of one studio: the painting, where it is saved, and the open images."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_tools.datasets import Label, load_dataset
from oksa_tools.remote.bases import BaseRevision
from oksa_tools.studio.drafts import Draft, DraftKeeper
from oksa_tools.studio.galleries import LabelCheck
from oksa_tools.studio.jobs import Job
from oksa_tools.studio.library import Library, printable
from oksa_tools.studio.painting import Painting, Timeline
from oksa_tools.studio.station_link import StationLink
from oksa_tools.training import Progress


def unused_path(path: Path) -> Path:
    """Return the path or, if it exists, the first of NAME-2, NAME-3 and so on that does not."""
    if not path.exists():
        return path
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(each for each in numbered if not each.exists())


class Workbench:
    """Everything that the page's requests share. They run in threads, which change it under `lock`."""

    def __init__(self, drafts_folder: Path, path: Path | None, link: StationLink | None, use_labels: bool) -> None:
        self.path, self.link, self.use_labels = path, link, use_labels
        self.saved: Recipe | None = None  # as the file or the station last had it
        self.exported: dict[str, list[Label]] = {}  # the corrections as they were last exported
        self.timeline: Timeline | None = None
        self.library: Library | None = None
        self.job: Job | None = None
        self.label_check: LabelCheck | None = None
        self.version = 0  # counts the changes to the painting and to the images
        self.notices: deque[tuple[str, bool]] = deque(maxlen=20)  # text, and whether something failed
        self.lock = threading.RLock()
        self._drafts_folder = drafts_folder
        self._drafts: DraftKeeper | None = None
        self._inspector: Inspector | None = None

    def tell(self, text: str) -> None:
        """Queue a notice for the page."""
        self.notices.append((printable(text), False))

    def complain(self, text: str) -> None:
        """Queue an error message for the page."""
        self.notices.append((printable(text), True))

    @property
    def painting(self) -> Painting:
        """The present painting. Raises OksaError before there is a recipe."""
        if self.timeline is None:
            raise OksaError("there is no recipe yet; train one first")
        return self.timeline.present

    @property
    def images(self) -> Library:
        """The open images. Raises OksaError if there are none."""
        if self.library is None:
            raise OksaError("no images are open; open a folder first")
        return self.library

    @property
    def station(self) -> StationLink:
        """The connected station. Raises OksaError if there is none."""
        if self.link is None:
            raise OksaError("no station is connected; start the studio with --station")
        return self.link

    def snapshot(self) -> tuple[Painting, Inspector, int]:
        """Return the painting, its inspector and its version, all from one moment."""
        with self.lock:
            painting = self.painting
            if self._inspector is None or self._inspector.recipe is not painting.recipe:
                self._inspector = Inspector(painting.recipe)
            return painting, self._inspector, self.version

    def open_recipe(self, recipe: Recipe) -> None:
        """Start painting a saved recipe, and bring back its draft if there is one."""
        with self.lock:
            self.saved, self.timeline = recipe, Timeline(Painting.of(recipe))
            self._drafts = self._draft_keeper()
            self._restore_draft(recipe, self._drafts, self.timeline)
            self.read_images()

    def start_recipe(self, recipe: Recipe, path: Path) -> None:
        """Open a newly trained recipe and save it. It stays open even if it cannot be saved."""
        with self.lock:
            self.path = path
            self.open_recipe(recipe)
        try:
            recipe.save(path)
            self.tell(f"Saved {path}")
        except OksaError as error:
            self.complain(f"{error}. Click the recipe's name to save it elsewhere.")

    def open_images(self, folder: Path) -> Library:
        """Open a folder of images in place of the present one."""
        bit_depth = self.painting.recipe.bit_depth if self.timeline else None
        library = Library(folder, load_dataset(folder, self.use_labels, bit_depth))
        for note in library.dataset.notes:
            self.tell(note)
        with self.lock:
            if self.library:
                self.library.stop()
            self.library = library
            self.read_images()
        return library

    def read_images(self) -> None:
        """Scan the held images again in the background, after the images or the maps have changed."""
        self.version += 1
        self.label_check = None
        if self.library and self.timeline:
            self.library.read_in_background(self.snapshot()[1], self.complain)

    @contextmanager
    def changing(self) -> Iterator[Timeline]:
        """Yield the timeline under the lock. On leaving, count the change and keep a draft of it."""
        with self.lock:
            before = self.painting.recipe
            assert self.timeline
            yield self.timeline
            self.version += 1
            self._keep_draft()
            after = self.painting.recipe
            if after.detection is not before.detection or after.recognition is not before.recognition:
                self.read_images()

    def start_job(self, title: str, work: Callable[[Progress], None]) -> None:
        """Start long work in the background. Only one job runs at a time."""
        with self.lock:
            self.check_idle()
            self.job = Job(title, work, self.complain)

    def check_idle(self) -> None:
        """Raise OksaError while a job runs."""
        if self.job and self.job.running:
            raise OksaError(f"wait until this has finished, or stop it: {self.job.title}")

    def save(self, path: Path) -> None:
        """Save the recipe. No file is replaced but the one that was opened, and that only if it is unchanged."""
        with self.lock:
            recipe = self.painting.recipe
            if path.exists() and path != self.path:
                raise OksaError(f"{path} exists already; choose another name")
            if path.exists() and self.saved and Recipe.load(path).revision != self.saved.revision:
                raise OksaError(f"{path} was changed after the studio opened it; save under another name")
            recipe.save(path)
            if self._drafts:
                self._drafts.keep(None)
                self._drafts.flush()
            self.path, self.saved = path, recipe
            self._drafts = self._draft_keeper()
            self._keep_draft()
            if self.link and self.link.base:  # so that `oksa push` of the file knows what it started from
                self.link.client.bases.set(path, BaseRevision(self.link.base))

    def mark_exported(self, corrections: dict[str, list[Label]]) -> None:
        """Note that these corrections are in a file, and so need no draft."""
        with self.lock:
            self.exported = corrections
            self._keep_draft()

    def mark_pushed(self, recipe: Recipe) -> None:
        """Save the recipe after a push, so that the file matches the station. Without a file, the push counts as
        saving.
        """
        with self.lock:
            if self.path is None:
                self.saved = recipe
                self._keep_draft()
                return
            try:
                self.save(self.path)
            except OksaError as error:
                self.complain(f"The push is made, but the recipe is not saved: {error}")

    def close(self) -> None:
        """Write the draft, stop the background work and disconnect."""
        if self._drafts:
            self._drafts.flush()
        if self.job:
            self.job.stop()
        if self.library:
            self.library.stop()
        if self.link:
            self.link.client.close()

    def _draft_keeper(self) -> DraftKeeper:
        subject = f"station {self.link.address}" if self.link and not self.path else str(self.path)
        return DraftKeeper(self._drafts_folder, subject, self.complain)

    def _keep_draft(self) -> None:
        assert self._drafts and self.saved
        painting = self.painting
        unsaved = painting.recipe.revision != self.saved.revision or painting.corrections != self.exported
        self._drafts.keep(Draft(self.saved.revision, self.saved.boundaries, painting) if unsaved else None)

    def _restore_draft(self, recipe: Recipe, drafts: DraftKeeper, timeline: Timeline) -> None:
        try:
            draft = drafts.load()
            if draft and (painting := draft.on_top_of(recipe)):
                timeline.advance(painting)
                self.tell("Your unsaved work is back. Undo takes you to the saved recipe.")
            elif draft:
                aside = unused_path((self.path or Path.cwd() / "station.oksa").with_suffix(".unsaved.oksa"))
                draft.painting.recipe.save(aside)
                drafts.keep(None)
                self.complain(f"The recipe has changed since your unsaved strokes. They are kept in {aside}.")
        except OksaError as error:
            with suppress(OSError):
                drafts.path.rename(unused_path(drafts.path.with_suffix(".unread")))
            self.complain(f"Your unsaved work could not be restored: {error}")

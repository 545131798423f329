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
from oksa_tools.studio.drafts import Draft, DraftKeeper
from oksa_tools.studio.galleries import Verdicts
from oksa_tools.studio.jobs import Job
from oksa_tools.studio.library import Library, printable
from oksa_tools.studio.line import Line
from oksa_tools.studio.painting import Painting, Timeline
from oksa_tools.training import Progress


def unused_path(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(each for each in numbered if not each.exists()) if path.exists() else path


class Workbench:
    def __init__(self, drafts_folder: Path, path: Path | None, line: Line | None, use_labels: bool) -> None:
        self.path, self.line, self.use_labels = path, line, use_labels
        self.saved: Recipe | None = None  # as the file or the station last had it
        self.exported: dict[str, list[Label]] = {}
        self.timeline: Timeline | None = None
        self.library: Library | None = None
        self.job: Job | None = None
        self.verdicts: Verdicts | None = None
        self.version = 0  # counts the changes to the painting and to the images
        self.notices: deque[tuple[str, bool]] = deque(maxlen=20)  # text, and whether something failed
        self.lock = threading.RLock()
        self._drafts_folder = drafts_folder
        self._drafts: DraftKeeper | None = None
        self._inspector: Inspector | None = None

    def tell(self, text: str) -> None:
        self.notices.append((printable(text), False))

    def complain(self, text: str) -> None:
        self.notices.append((printable(text), True))

    @property
    def painting(self) -> Painting:
        if self.timeline is None:
            raise OksaError("there is no recipe yet; train one first")
        return self.timeline.present

    @property
    def images(self) -> Library:
        if self.library is None:
            raise OksaError("no images are open; open a folder first")
        return self.library

    @property
    def station(self) -> Line:
        if self.line is None:
            raise OksaError("no station is connected; start the studio with --station")
        return self.line

    def snapshot(self) -> tuple[Painting, Inspector, int]:
        """The painting, its inspector and its version, which belong together."""
        with self.lock:
            painting = self.painting
            if self._inspector is None or self._inspector.recipe is not painting.recipe:
                self._inspector = Inspector(painting.recipe)
            return painting, self._inspector, self.version

    def open_recipe(self, recipe: Recipe) -> None:
        with self.lock:
            self.saved, self.timeline = recipe, Timeline(Painting.of(recipe))
            self._drafts = self._draft_keeper()
            self._restore_draft(recipe, self._drafts, self.timeline)
            self.read_images()

    def start_recipe(self, recipe: Recipe, path: Path) -> None:
        """A newly trained one. It stays open even if it cannot be saved."""
        with self.lock:
            self.path = path
            self.open_recipe(recipe)
        try:
            recipe.save(path)
            self.tell(f"Saved {path}")
        except OksaError as error:
            self.complain(f"{error}. Click the recipe's name to save it elsewhere.")

    def open_images(self, folder: Path) -> Library:
        library = Library(folder, load_dataset(folder, self.use_labels))
        for note in library.dataset.notes:
            self.tell(note)
        with self.lock:
            if self.library:
                self.library.stop()
            self.library = library
            self.read_images()
        return library

    def read_images(self) -> None:
        self.version += 1
        self.verdicts = None
        if self.library and self.timeline:
            self.library.read_in_background(self.snapshot()[1], self.complain)

    @contextmanager
    def changing(self) -> Iterator[Timeline]:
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
        with self.lock:
            self.check_idle()
            self.job = Job(title, work, self.complain)

    def check_idle(self) -> None:
        if self.job and self.job.running:
            raise OksaError(f"wait until this has finished, or stop it: {self.job.title}")

    def save(self, path: Path) -> None:
        """Replaces no file but the one that was opened, and that only if nobody else has changed it."""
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
            if self.line and self.line.base:  # so that `oksa push` of the file knows what it started from
                self.line.client.bases.set(path, self.line.base)

    def mark_exported(self, corrections: dict[str, list[Label]]) -> None:
        with self.lock:
            self.exported = corrections
            self._keep_draft()

    def mark_pushed(self, recipe: Recipe) -> None:
        """The file follows the line. A recipe that came from the station, and has no file, is safe there."""
        with self.lock:
            if self.path is None:
                self.saved = recipe
                return self._keep_draft()
            try:
                self.save(self.path)
            except OksaError as error:
                self.complain(f"The push is made, but the recipe is not saved: {error}")

    def close(self) -> None:
        if self._drafts:
            self._drafts.flush()
        if self.job:
            self.job.stop()
        if self.library:
            self.library.stop()
        if self.line:
            self.line.client.close()

    def _draft_keeper(self) -> DraftKeeper:
        subject = f"station {self.line.address}" if self.line and not self.path else str(self.path)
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

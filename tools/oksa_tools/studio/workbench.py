"""The state of one studio: the painting, where it is saved, and the open images."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from oksa_daemon.parts import MisfitError, describe_change, merge
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry import Mounting
from oksa_tools.datasets import load_dataset
from oksa_tools.studio.boards import Board
from oksa_tools.studio.candidates import CandidateKeeper, FoundCandidates
from oksa_tools.studio.corrections import Corrections, CorrectionStore
from oksa_tools.studio.drafts import Draft, DraftKeeper
from oksa_tools.studio.earlier_work import note_visit
from oksa_tools.studio.folder_pieces import ONE_FACE
from oksa_tools.studio.galleries import LabelCheck
from oksa_tools.studio.jobs import Job
from oksa_tools.studio.library import Library
from oksa_tools.studio.notices import NoticeBoard
from oksa_tools.studio.painting import Painting, Timeline
from oksa_tools.studio.restoring import restore, set_aside
from oksa_tools.studio.station_link import StationLink
from oksa_tools.training import Progress

_UNDO_STEPS_AFTER_MERGE = 50  # each is merged too, so that no Undo takes someone else's change back


class Workbench:
    """Everything that the page's requests share. They run in threads, which change it under `lock`."""

    def __init__(self, drafts_folder: Path, path: Path | None, link: StationLink | None, use_labels: bool) -> None:
        self.drafts_folder, self.path, self.link, self.use_labels = drafts_folder, path, link, use_labels
        self.saved: Recipe | None = None  # as the file or the station last had it
        self.corrections = Corrections(CorrectionStore(drafts_folder))
        self.timeline: Timeline | None = None
        self.library: Library | None = None
        self.job: Job | None = None
        self.label_check: LabelCheck | None = None
        self.candidate_keeper = CandidateKeeper(link, self.complain)
        self.comparison: dict[str, Any] | None = None  # of the findings before and after the latest Learn
        self.version = 0  # counts the changes to the painting and to the images
        self.notices = NoticeBoard()
        self.lock = threading.RLock()
        self._drafts: DraftKeeper | None = None
        self._inspector: Inspector | None = None

    def tell(self, text: str) -> None:
        """Queue a notice for the page."""
        self.notices.post(text, failed=False)

    def complain(self, text: str) -> None:
        """Queue an error message for the page."""
        self.notices.post(text, failed=True)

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

    def board(self, key: str) -> Board:
        """Return an image of the open folder, or a face of a station's piece."""
        return self.link.board(key) if self.link and key.startswith("piece/") else self.images.board(key)

    def boards_in_memory(self) -> list[Board]:
        """Return the held images of the line and of the folder."""
        return [*(self.link.held if self.link else []), *(self.library.held.values() if self.library else [])]

    def candidates(self) -> FoundCandidates | None:
        """Return the candidates of the images, if some have been found for these maps."""
        return self.candidate_keeper.look(self.painting, self.library)

    def await_candidates(self) -> FoundCandidates:
        """The same, after waiting for the first. Never call it under `lock`."""
        return self.candidate_keeper.await_first(self.painting, self.library)

    def with_examples_placed(self, recipe: Recipe, progress: Progress) -> Recipe:
        """Return a recipe that is to follow the present one, with its examples acting on its new maps."""
        if recipe.examples is None:
            return recipe
        pool = self.candidate_keeper.await_all(self.painting, self.library, progress).pool
        return pool.place_examples(recipe, progress)

    def open_recipe(self, recipe: Recipe) -> None:
        """Start painting a saved recipe, and bring back the drafts of studios that have ended."""
        with self.lock:
            self.saved, self.timeline = recipe, Timeline(Painting.of(recipe))
            if drafts := self._start_drafts():
                self._restore_drafts(recipe, drafts)
            self.read_images()

    def open_file(self, path: Path) -> None:
        """Open a recipe file."""
        recipe = Recipe.load(path)
        with self.lock:
            self.path = path
            if self.link:
                self.link.follow_file(path)
            self.open_recipe(recipe)

    def open_training_images(self) -> None:
        """Open the recipe's own images, unless others are open. If they are on another machine, the page asks."""
        if self.library is None and (folder := self.painting.recipe.trained_on):
            with suppress(OksaError):
                self.open_images(Path(folder))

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

    def open_images(self, folder: Path, mountings: Sequence[Mounting] = ()) -> Library:
        """Open a folder of images in place of the present one. `mountings` has one for each face of a piece.

        Without them, the folder that is open keeps its faces, and any other has one.
        """
        if not mountings:
            mountings = self.library.pieces.mountings if self.library and self.library.folder == folder else ONE_FACE
        bit_depth = self.painting.recipe.bit_depth if self.timeline else None
        library = Library(folder, load_dataset(folder, self.use_labels, bit_depth), self.corrections, mountings)
        for note in library.dataset.notes:
            self.tell(note)
        with self.lock:
            try:
                self.corrections.reload()
            except OksaError as error:
                self.complain(str(error))
            if outdated := library.outdated_corrections(self.timeline.present.corrections if self.timeline else {}):
                self.tell(f"Your corrections to {outdated} images are left out, as those have other labels now.")
            if self.library:
                self.library.stop()
            self.library = library
            self.read_images()
        return library

    def read_images(self) -> None:
        """Scan the held images again in the background, after the images or the maps have changed."""
        self.version += 1
        self.label_check = None
        self._note_visit()
        if self.library and self.timeline:
            self.library.read_in_background(self.snapshot()[1], self.complain)

    @contextmanager
    def changing(self) -> Iterator[Timeline]:
        """Yield the timeline under the lock. On leaving, count the change and keep a draft of it."""
        with self.lock:
            before = self.painting
            assert self.timeline
            yield self.timeline
            self.version += 1
            self._keep_draft()
            after = self.painting
            self._keep_corrections(before, after)
            if any(after.map(name) is not before.map(name) for name in ("detection", "recognition")):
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

    def take_in(self, base: Recipe, theirs: Recipe, whose: str) -> None:
        """Merge what someone else has made of `base` into the painting. In a clash theirs stays, and Undo has yours."""
        with self.changing() as timeline:
            self.check_idle()
            mine = timeline.present.recipe
            merged = merge(base, theirs, mine)
            aside = set_aside(mine, self.path) if merged.clashes else None

            def with_theirs(painting: Painting) -> Painting | None:
                with suppress(MisfitError):
                    recipe = merge(base, painting.recipe, theirs).recipe
                    return painting.moved_to(recipe.replace(trained_on=mine.trained_on))
                return None

            timeline.rewrite(with_theirs, _UNDO_STEPS_AFTER_MERGE)
            if timeline.present.recipe.revision != merged.recipe.revision:
                timeline.advance(timeline.present.moved_to(merged.recipe.replace(trained_on=mine.trained_on)))
        self.tell(f"Took in {whose} changes: {describe_change(mine, merged.recipe)}.")
        if aside:
            self.complain(f"You had both changed {', '.join(merged.clashes)}. Theirs stays, and yours is in {aside}.")

    def save(self, path: Path) -> None:
        """Save the recipe. No file is replaced but the one that was opened, and changes to that are taken in first."""
        with self.lock:
            if path.exists() and path != self.path:
                raise OksaError(f"{path} exists already; choose another name")
            if path.exists() and self.saved and (on_disk := Recipe.load(path)).revision != self.saved.revision:
                self._take_in_file(path, self.saved, on_disk)
            recipe = self.painting.recipe
            recipe.save(path)
            self.saved = recipe
            if path != self.path:
                self._end_drafts(delete=True)
                self.path = path
                if drafts := self._start_drafts():
                    self._restore_drafts(recipe, drafts)
                self._note_visit()
            self._keep_draft()
            self.version += 1
            if self._drafts:
                self._drafts.flush()
            if self.link:  # so that `oksa push` of the file knows what it started from
                self.link.note_file(path)

    def mark_on_station(self, recipe: Recipe) -> None:
        """Note that the station has this recipe, after a push or a merge. Without a file, that counts as saved."""
        with self.lock:
            if self.path is None:
                self.saved = recipe
                self._keep_draft()
                self.version += 1
                return
            try:
                self.save(self.path)  # so that the file and the note of its base stay in step
            except OksaError as error:
                self.complain(f"The recipe is not saved: {error}")

    def close(self) -> None:
        """Write the draft, stop the background work and disconnect."""
        self._end_drafts(delete=False)
        if self.job:
            self.job.stop()
        self.candidate_keeper.stop()
        if self.library:
            self.library.stop()
        if self.link:
            self.link.client.close()

    def _take_in_file(self, path: Path, saved: Recipe, on_disk: Recipe) -> None:
        try:
            clashes = merge(saved, on_disk, self.painting.recipe).clashes
        except MisfitError:
            clashes = ["the classes or the rules"]
        if clashes:
            raise OksaError(
                f"{path} was changed after the studio opened it, and you have both changed {', '.join(clashes)}; "
                "save under another name"
            )
        self.take_in(saved, on_disk, "the file's")
        if self.link:
            self.link.follow_file(path)

    def _note_visit(self) -> None:
        if self.path and self.timeline:
            note_visit(self.drafts_folder, self.path, self.library.folder if self.library else None)

    def _start_drafts(self) -> DraftKeeper | None:
        subject = f"station {self.link.address}" if self.link and not self.path else str(self.path)
        try:
            self._drafts = DraftKeeper(self.drafts_folder, subject, self.complain)
        except OSError as error:
            self.complain(f"Save before you quit, as unsaved strokes cannot be kept: {error}")
        return self._drafts

    def _end_drafts(self, delete: bool) -> None:
        drafts, self._drafts = self._drafts, None
        if drafts:
            if delete:
                drafts.keep(None)
            drafts.close()

    def _keep_draft(self) -> None:
        if self._drafts and self.saved:
            painting = self.painting
            worth_keeping = painting.recipe.revision != self.saved.revision or painting.has_settings
            self._drafts.keep(Draft(self.saved, painting) if worth_keeping else None)

    def _keep_corrections(self, before: Painting, after: Painting) -> None:
        try:
            self.corrections.record(before.corrections, after.corrections)
        except OksaError as error:
            self.complain(f"Export your labels before you quit. {error}")

    def _restore_drafts(self, recipe: Recipe, drafts: DraftKeeper) -> None:
        assert self.timeline
        orphans, before = drafts.claim_orphans(), self.painting
        restored = restore(before, [drafts.slot, *orphans], self.path)
        if restored.painting.recipe.revision == recipe.revision:
            self.timeline.present = restored.painting
        else:
            self.timeline.advance(restored.painting)
            self.tell("Your unsaved work is back. Undo takes you to the saved recipe.")
        self._keep_corrections(before, restored.painting)
        self._keep_draft()
        is_kept = drafts.flush()
        for orphan in orphans:
            if is_kept:
                orphan.write(None)
            orphan.release()
        for problem in restored.problems:
            self.complain(problem)
        if drafts.has_company:
            self.tell("Another studio has this recipe open. Each keeps its own work, and saving merges them.")

"""Keeps a pool of the candidates on the open folder's and the line's images, which is gathered in the background."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_tools.studio.jobs import Job
from oksa_tools.studio.library import Library, printable
from oksa_tools.studio.painting import Painting
from oksa_tools.studio.station_link import StationLink, piece_key
from oksa_tools.teaching import CandidatePool, PoolImage, Questioner
from oksa_tools.teaching.pool import MAX_IMAGES, searched_zones
from oksa_tools.training import Progress
from oksa_tools.training.passes import spread_over

_FIRST_PIXELS, _FIRST_IMAGES = 16e6, (4, 100)  # of a first pool, which serves until all images are searched
_LINE_SECONDS = 15  # after which the line is asked for new images, if the pool is used


class FoundCandidates:
    """A pool, and what asks questions from it."""

    def __init__(self, pool: CandidatePool, library: Library | None) -> None:
        self.pool, self.library = pool, library

    @cached_property
    def questioner(self) -> Questioner:
        """The questioner, which is made when first needed."""
        return Questioner(self.pool)


class CandidateKeeper:
    """Nothing is searched until someone teaches. An earlier pool serves while a newer one is gathered."""

    def __init__(self, link: StationLink | None, complain: Callable[[str], None]) -> None:
        self._link, self._complain = link, complain
        self.job: Job | None = None
        self._latest: FoundCandidates | None = None
        self._subject: tuple[object, ...] = ()  # the maps and the folder that the job is for
        self._details: tuple[object, ...] = ()  # and what else makes a pool out of date, though still of use
        self._started = -np.inf
        self._lock = threading.Lock()

    def look(self, painting: Painting, library: Library | None) -> FoundCandidates | None:
        """Return the latest candidates that hold for the painting, if any, and bring them up to date."""
        recipe = painting.recipe
        subject = recipe.detection.hash, recipe.recognition.hash, library
        details = searched_zones(recipe), painting.label_names, painting.corrections
        with self._lock:
            line_is_due = self._link is not None and time.monotonic() > self._started + _LINE_SECONDS
            if subject != self._subject or (not self.searching and (details != self._details or line_is_due)):
                self.stop()
                self._subject, self._details, self._started = subject, details, time.monotonic()
                self.job = Job(
                    "Finding candidates", lambda report: self._gather(painting, library, report), self._complain
                )
        return self._holding(recipe, library)

    def await_first(self, painting: Painting, library: Library | None) -> FoundCandidates:
        """The same, but wait for a first pool if there is none."""
        while (candidates := self.look(painting, library)) is None:
            if self.job and self.job.wait(0.02) and not self._holding(painting.recipe, library):
                self._subject = ()
                raise OksaError("the images could not be searched for candidates; try again")
        return candidates

    def await_all(self, painting: Painting, library: Library | None, progress: Progress) -> FoundCandidates:
        """The same, but wait until all images are searched, and pass on the progress."""
        candidates = self.await_first(painting, library)
        while (job := self.job) and not job.wait(0.1):
            progress(job.stage, job.share)
        return self._holding(painting.recipe, library) or candidates

    @property
    def searching(self) -> bool:
        """Whether a newer pool is being gathered."""
        return self.job is not None and self.job.running

    def stop(self) -> None:
        """End the search, and wait until it has ended. The next `look` starts it again."""
        if self.job and self.job.running:
            self._subject = ()
            self.job.stop()
            self.job.wait()

    def _holding(self, recipe: Recipe, library: Library | None) -> FoundCandidates | None:
        latest = self._latest
        return latest if latest and latest.library is library and latest.pool.holds_for(recipe) else None

    def _gather(self, painting: Painting, library: Library | None, progress: Progress) -> None:
        def search(images: list[PoolImage]) -> None:
            earlier = self._latest.pool if self._latest else None
            self._latest = FoundCandidates(CandidatePool(painting.recipe, images, progress, earlier), library)

        in_folder = _folder_images(library, painting) if library else []
        if library and not self._holding(painting.recipe, library):
            search(spread_over(in_folder, _first_count(library)))
        on_line = [
            PoolImage(f"Piece {each.record.id}", each.read, key=piece_key(each.record, each.face))
            for each in (self._link.fetch_images(progress) if self._link else [])
        ]
        search([*on_line, *spread_over(in_folder, MAX_IMAGES - len(on_line))])


def _folder_images(library: Library, painting: Painting) -> list[PoolImage]:
    return [
        PoolImage(
            printable(sample.address.name),
            sample.read,
            library.labels(sample.address, painting),
            f"{library.prefix}{index}",
        )
        for index, sample in enumerate(library.dataset.samples)
    ]


def _first_count(library: Library) -> int:
    with suppress(OksaError):
        return int(np.clip(_FIRST_PIXELS / np.prod(library.dataset.samples[0].size()), *_FIRST_IMAGES))
    return _FIRST_IMAGES[0]

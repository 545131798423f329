"""A worker's inspectors: one for each camera, for each revision that output wants ready."""

import logging
from concurrent.futures import Future

from oksa_daemon.ipc.link import OUTPUT, Link
from oksa_daemon.ipc.messages import Holding
from oksa_daemon.processes.background import background_thread
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath import Inspector
from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.visibility import GREY_FAULT

log = logging.getLogger(__name__)


class InspectorCache:
    """Holds in `ready` the inspectors of each revision, by face. New ones are prepared in a background thread."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._store = RevisionStore(link.station.state)
        self._cameras = [(camera.pixel_size, camera.load_calibration()) for camera in link.station.cameras]
        self._background = background_thread()
        self._preparing: dict[str, Future[list[Inspector]]] = {}
        self.shapes: dict[int, tuple[int, ...]] = {}  # by face: what the camera delivers, once known
        active = self._store.active().revision
        self.ready = {active: self._prepare(active)}

    @property
    def busy(self) -> bool:
        """Whether a revision is being prepared."""
        return bool(self._preparing)

    def hold(self, revisions: list[str]) -> None:
        """Drop all but these revisions, start preparing the missing ones, and tell output what is ready."""
        self.ready = {revision: held for revision, held in self.ready.items() if revision in revisions}
        self._preparing = {
            revision: self._preparing.get(revision) or self._background.submit(self._prepare, revision)
            for revision in revisions
            if revision not in self.ready
        }
        self._report({})

    def collect(self) -> None:
        """Take in the revisions that the background thread has finished, and tell output."""
        for revision in [revision for revision, future in self._preparing.items() if future.done()]:
            try:
                self.ready[revision] = self._preparing.pop(revision).result()
                self._report({})
            except Exception as error:
                log.error("cannot prepare revision %s: %s", revision, error, exc_info=not isinstance(error, OksaError))
                self._report({revision: f"the recipe cannot run on this station: {error}"})

    def _prepare(self, revision: str) -> list[Inspector]:
        recipe = self._store.load(revision)
        inspectors = [Inspector(recipe, pixel_size, calibration) for pixel_size, calibration in self._cameras]
        for face, inspector in enumerate(inspectors):
            inspector.prepare()
            # The inspector would leave every piece not inspected, so a recipe for another camera is refused, not run.
            if (shape := self.shapes.get(face)) and shape[-1] < recipe.channels:
                raise OksaError(GREY_FAULT)
        return inspectors

    def _report(self, errors: dict[str, str]) -> None:
        self._link.send(OUTPUT, Holding(self._link.name, self._link.launch.generation, list(self.ready), errors))

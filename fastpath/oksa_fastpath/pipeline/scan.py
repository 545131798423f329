"""One face on its way through the stages, as its strips arrive. `Scan._advance` is the whole pipeline."""

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.block_features import BlockFeatureStream
from oksa_fastpath.pipeline.detection import RegionFinder
from oksa_fastpath.pipeline.intake import StripCollector, checked
from oksa_fastpath.pipeline.placement import BlockPlacer, PlacedBlocks
from oksa_fastpath.pipeline.reading import ReadingStream
from oksa_fastpath.pipeline.recognition import Candidate
from oksa_fastpath.pipeline.silhouette import SilhouetteStream
from oksa_fastpath.pipeline.stages import Inspection, Stages
from oksa_fastpath.regions.readings import Readings
from oksa_fastpath.result import Defect, Face

_BATCH_PIXELS = 1 << 20


class FaceSizeEstimate:
    """Remembers the largest face of late, so that a scan can reserve its memory rather than grow into it."""

    def __init__(self) -> None:
        self.pixels = 0

    def update(self, pixels: int) -> None:
        """Take in the size of a finished face. Earlier ones fade by a sixteenth each time."""
        self.pixels = max(pixels, self.pixels * 15 // 16)


class Scan:
    """Feed it a face's strips in order, then finish it. Defects are recognised while the face passes."""

    def __init__(self, stages: Stages, number: int, size: FaceSizeEstimate) -> None:
        self._stages, self._number, self._size = stages, number, size
        self._started, self._waiting = False, 0  # pixels that have not been inspected yet
        self._inspection: Inspection | None = None
        self._fragments: dict[Candidate, Defect] = {}
        self.candidates: list[Candidate] = []  # those found so far

    def feed(self, strip: np.ndarray) -> None:
        """Take the next rows, uint8 H x W x 3 or H x W. They are copied, so their memory is free on return.

        Rows are inspected once a million pixels wait, since each pass through the stages has its own cost.
        """
        self.append(strip)
        if self._waiting >= _BATCH_PIXELS:
            self.catch_up()

    def catch_up(self) -> None:
        """Inspect the rows that wait. Call it when there is time to spare, so that `finish` has little left to do."""
        if self._waiting and len(self._strips.pixels) >= self._features.rows_needed + self._silhouette.lookahead:
            self._advance(ended=False)

    def append(self, strip: np.ndarray) -> None:
        """Only copy the strip in, and leave it waiting."""
        if self._inspection is not None:
            raise OksaError("this scan is finished; begin another")
        strip = checked(strip)
        if not self._started:
            self._start(strip.shape[1], self._size.pixels // strip.shape[1])
        self._strips.append(strip)
        self._waiting += strip.shape[0] * strip.shape[1]

    def finish(self) -> Face:
        """End the face, and return it for `Inspector.grade`."""
        return self.inspection().face

    def inspection(self) -> Inspection:
        """End the face, and return it with what the stages found on the way."""
        if self._inspection is None:
            if not self._started:
                self._start(width=1, room=0)
            blocks, readings = self._advance(ended=True)
            self._inspection = self._stages.conclude(self._number, blocks, readings, self.candidates, self._fragments)
            self._size.update(blocks.image.pixels[..., 0].size)
        return self._inspection

    def _start(self, width: int, room: int) -> None:
        stages, spec, block = self._stages, self._stages.spec, self._stages.spec.settings.block
        self._strips = StripCollector(spec.intake, width, room)
        self._silhouette = SilhouetteStream(spec.belt, spec.channels, width, room)
        self._features = BlockFeatureStream(spec.extractor, width, room)
        self._placer = BlockPlacer(stages.detection, block, width, room)
        self._regions = RegionFinder(stages.zones, -(-width // block), -(-room // block))
        self._readings = ReadingStream(stages.reader, width, room)
        self._started = True

    def _advance(self, ended: bool) -> tuple[PlacedBlocks, Readings]:
        self._waiting = 0
        image = self._silhouette.advance(self._strips.pixels, ended)
        features = self._features.advance(image, ended)
        blocks = self._placer.advance(image, features)
        regions = self._regions.advance(blocks, ended)
        candidates = self._stages.recogniser.find_candidates(blocks, regions)
        self.candidates += candidates
        self._fragments |= self._stages.measure(image, candidates, self._number)
        return blocks, self._readings.advance(image, ended)

"""One face on its way through the inspector."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from msgspec import structs

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.extractor import View
from oksa_fastpath.pipeline.block_features import Survey
from oksa_fastpath.pipeline.intake import checked
from oksa_fastpath.pipeline.placement import BlockNodes, RegionFinder
from oksa_fastpath.pipeline.visibility import find_fault
from oksa_fastpath.regions.cracks import join_cracks
from oksa_fastpath.regions.region import REGION_MARGIN, Box, Outline, Region
from oksa_fastpath.regions.silhouette import piece_rows
from oksa_fastpath.result import SOUND, UNKNOWN, Defect, Face

if TYPE_CHECKING:
    from oksa_fastpath.pipeline.inspector import Inspector

_CRACK_GAP = 2  # blocks between two parts of one crack


@dataclass(slots=True)
class Candidate:
    """An outline and its place on the recognition map."""

    outline: Outline
    features: np.ndarray
    node: int
    unknown: bool  # far from every recognition node
    strange_blocks: bool  # its region has a block that is far from every detection node
    measured: Defect | None = None  # once it has been reported

    def class_name(self, painted: str) -> str:
        """What it is, given the class painted on its node. A strange look is never dismissed as sound."""
        return UNKNOWN if self.unknown or (self.strange_blocks and painted == SOUND) else painted


class Scan:
    """Feed it the face's strips in order, then finish it. Each defect is recognised as soon as it has passed."""

    def __init__(self, inspector: "Inspector", face: int) -> None:
        self._inspector = inspector
        self.face_number = face
        self._started = False
        self._recognised: dict[tuple[int, int, int, bytes], list[Candidate]] = {}
        self._parts: list[tuple[Box, Defect]] = []
        self._leading_end: int | None = None
        self._face: Face | None = None
        self.candidates: list[Candidate] = []  # the dismissed ones too

    def feed(self, strip: np.ndarray) -> None:
        """The strip is copied, so its memory is free when this returns."""
        self.append(strip)
        self._advance(ended=False)

    def append(self, strip: np.ndarray) -> None:
        """Only copy the strip in. The next `feed` or `finish` catches up, which is cheaper when strips are waiting."""
        if self._face is not None:
            raise OksaError("this scan is finished; begin another")
        strip = checked(strip)
        if not self._started:
            self._start(strip.shape[1], self._inspector.expected_pixels // strip.shape[1])
        self._blocks.survey.append(strip, self._inspector.intake)

    def take_whole(self, image: np.ndarray) -> None:
        """Instead of `feed`: all rows at once, not copied."""
        pixels = self._inspector.intake.convert(image)
        self._start(pixels.shape[1], len(pixels))
        self._blocks.survey.adopt(pixels)

    def take_blocks(self, earlier: "Scan") -> None:
        """Instead of `feed`: the work of a finished scan that does not depend on boundaries."""
        self._use(earlier._blocks)
        for candidate in earlier.candidates if earlier._inspector.gauge == self._inspector.gauge else ():
            self._recognised.setdefault(_identity(candidate.outline.region), []).append(candidate)

    def finish(self) -> Face:
        if self._face is None:
            if not self._started:
                self._start(1, 0)
            self._advance(ended=True)
            gauge, parts = self._inspector.gauge, [part for _, part in self._parts]
            gap = _CRACK_GAP * self._inspector.extractor.block
            boxes, classes = [box for box, _ in self._parts], [part.class_name for part in parts]
            groups = join_cracks(boxes, classes, gap, gauge.pixel_size.along / gauge.pixel_size.across)
            defects = [gauge.merge([parts[index] for index in group]) for group in groups]
            defects.sort(key=lambda defect: (defect.bbox[1], defect.bbox[0]))
            width, length = gauge.piece_size(self.view.spans)
            fault = find_fault(self.view, self._blocks.survey.levels(), self._inspector.recipe.exposure, bool(defects))
            self._inspector.expect_like(self.view)
            self._face = Face(defects=defects, width_mm=width, length_mm=length, fault=fault)
        return self._face

    @property
    def view(self) -> View:
        return self._blocks.survey.view

    @property
    def nodes(self) -> np.ndarray:
        """int16 [block rows, block columns]: each block's detection node; -1 on the belt."""
        return self._blocks.nodes.rows

    @property
    def strangeness(self) -> np.ndarray:
        """Each block's squared distance from its node, as a share of the node's reach. Past 1, it is unknown."""
        return self._blocks.strangeness.rows

    @property
    def zones(self) -> np.ndarray:
        return self._regions.zones.rows

    def _start(self, width: int, room: int) -> None:
        inspector = self._inspector
        survey = Survey(inspector.extractor, inspector.recipe.belt, inspector.recipe.channels, width, room)
        self._use(BlockNodes(survey, inspector.detector))

    def _use(self, blocks: BlockNodes) -> None:
        self._blocks = blocks
        self._regions = RegionFinder(blocks, self._inspector.recipe.boundaries.detection)
        self._started = True

    def _advance(self, ended: bool) -> None:
        survey = self._blocks.survey
        survey.advance(ended)
        self._blocks.advance()
        regions = self._regions.advance(survey.extracted - (0 if ended else REGION_MARGIN), ended)
        for candidate in self._recall(regions) if self._recognised else self._recognise(regions):
            self.candidates.append(candidate)
            if (name := self._inspector.class_of(candidate)) != SOUND:
                self._report(candidate, name)

    def _report(self, candidate: Candidate, name: str) -> None:
        if self._leading_end is None:
            self._leading_end = piece_rows(self.view.spans)[0]
        outline, node, inspector = candidate.outline, candidate.node, self._inspector
        if candidate.measured is None:
            candidate.measured = inspector.gauge.measure(self.view, self._leading_end, outline, node, self.face_number)
        part = structs.replace(candidate.measured, class_name=name, confidence=inspector.confidence_in(candidate))
        self._parts.append((outline.bbox, part))

    def _recall(self, regions: list[Region]) -> list[Candidate]:
        """Recognise only the regions that an earlier scan did not have."""
        for candidate in self._recognise([region for region in regions if _identity(region) not in self._recognised]):
            self._recognised.setdefault(_identity(candidate.outline.region), []).append(candidate)
        return [candidate for region in regions for candidate in self._recognised[_identity(region)]]

    def _recognise(self, regions: list[Region]) -> list[Candidate]:
        if not regions:
            return []
        extractor, recogniser = self._inspector.extractor, self._inspector.recogniser
        outlines = [outline for parts in extractor.outline(self.view, regions) for outline in parts]
        features = extractor.describe(self.view, outlines)
        nodes, strangeness = recogniser.place(recogniser.embed(features))
        return [
            Candidate(outline, vector, node, far > 1, self._blocks.has_strange_block(outline.region))
            for outline, vector, node, far in zip(outlines, features, nodes.tolist(), strangeness.tolist(), strict=True)
        ]


def _identity(region: Region) -> tuple[int, int, int, bytes]:
    return region.row, region.column, len(region.zones), region.zones.tobytes()

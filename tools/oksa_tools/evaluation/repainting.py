"""A face under other boundaries, with no more work than the change needs."""

from msgspec import structs

from oksa_fastpath import Inspector
from oksa_fastpath.pipeline.detection import find_regions
from oksa_fastpath.pipeline.recognition import Candidate
from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.regions.region import Region
from oksa_fastpath.result import SOUND


def repaint(earlier: Inspection, inspector: Inspector) -> Inspection:
    """Return what `inspector` finds on an earlier face. Its recipe may differ only in boundaries and grading.

    The blocks keep their nodes, and a region that has not changed keeps its candidates and their measurements.
    """
    stages, blocks = inspector.stages, earlier.blocks
    regions = find_regions(blocks, stages.zones)
    known = _by_region(earlier.candidates)
    new_regions = [region for region in regions if _identity(region) not in known]
    known |= _by_region(stages.recogniser.find_candidates(blocks, new_regions))
    candidates = [candidate for region in regions for candidate in known[_identity(region)]]
    unmeasured = [candidate for candidate in candidates if candidate not in earlier.fragments]
    measured = earlier.fragments | stages.measure(blocks.image, unmeasured, earlier.number)
    fragments = {
        candidate: structs.replace(measured[candidate], class_name=name)
        for candidate in candidates
        if (name := stages.recogniser.class_of(candidate)) != SOUND
    }
    return stages.conclude(earlier.number, blocks, earlier.readings, candidates, fragments)


def _by_region(candidates: list[Candidate]) -> dict[tuple[object, ...], list[Candidate]]:
    grouped: dict[tuple[object, ...], list[Candidate]] = {}
    for candidate in candidates:
        grouped.setdefault(_identity(candidate.outline.region), []).append(candidate)
    return grouped


def _identity(region: Region) -> tuple[object, ...]:
    return region.row, region.column, len(region.zones), region.zones.tobytes()

"""The thesis's features (4.3.4.1): centiles, differences of centiles and LBP bins."""

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.contrast import ContrastExtractor
from oksa_fastpath.features.extractor import BlockFeatures, FeatureStream
from oksa_fastpath.features.settings import ClassicSettings
from oksa_fastpath.kernels.statistics import BlockStatistics
from oksa_fastpath.regions.region import FaceImage

FEATURE_SETS = {
    "default": "30 centiles and 32 LBP bins",
    "thesis-1": "32 centiles and 32 LBP bins, all of the red channel",
    "thesis-2": "30 centiles",
    "differences": "15 centiles, their spreads and colour differences, and 32 LBP bins",
}

# The neighbours in order around the centre, as the bits that they set in a code.
_RING = 1, 2, 4, 16, 128, 64, 32, 8


def _arcs(*lengths: int) -> list[int]:
    return [sum(_RING[(start + step) % 8] for step in range(length)) for length in lengths for start in range(8)]


# Edges and corners in all directions, a peak, a pit, and the lines and ridges along and across.
LBP_CODES = tuple(sorted([*_arcs(3, 4, 5), 0, 255, 2, 64, 2 + 64, 8 + 16, 255 - 2 - 64, 255 - 8 - 16]))


def classic_settings(block: int, channels: int, feature_set: str = "default") -> ClassicSettings:
    """Return the settings of one of FEATURE_SETS. In a grey image, the one channel gets all the centiles."""
    if feature_set not in FEATURE_SETS:
        raise OksaError(f"there is no feature set {feature_set!r}; use one of {', '.join(FEATURE_SETS)}")
    used = 1 if feature_set == "thesis-1" else channels
    each = {"thesis-1": 32, "differences": 15}.get(feature_set, 30) // used
    shares = np.linspace(0.02, 0.98, each).round(4).tolist()
    differences = []
    if feature_set == "differences":
        for start in range(0, used * each, each):
            differences += [(start + each - 1 - k, start + k) for k in range(each // 2)]
            differences += [(start + each // 2, start)]
        differences += [(k, k + each) for k in range((used - 1) * each)]
    return ClassicSettings(
        block=block,
        centiles=tuple((channel, share) for channel in range(used) for share in shares),
        differences=tuple(differences),
        lbp_codes=() if feature_set == "thesis-2" else LBP_CODES,
    )


class ClassicExtractor(ContrastExtractor, FeatureStream):
    """A block's features depend on its own pixels alone, so the extractor is its own stream."""

    band = 1

    def __init__(self, settings: ClassicSettings, channels: int) -> None:
        super().__init__(settings.block, settings.tuning)
        self._centiles = len(settings.centiles)
        if any(index >= self._centiles for pair in settings.differences for index in pair):
            raise OksaError("a difference of centiles names a centile that is not among the features")
        self._statistics = BlockStatistics(settings.block, channels, settings.centiles, settings.lbp_codes)
        self._differences = np.array(settings.differences, np.intp).reshape(-1, 2)
        self.lookahead = self._statistics.lookahead
        names = self._statistics.names
        differences = [f"{names[a]} - {names[b]}" for a, b in settings.differences]
        self.names = [*names[: self._centiles], *differences, *names[self._centiles :]]

    def stream(self, width: int) -> FeatureStream:
        return self

    def extract(self, image: FaceImage, first: int, last: int, values: np.ndarray) -> BlockFeatures:
        out = values[first:last]
        self._statistics.measure(image.pixels, image.spans, first, last, out)
        if len(self._differences):
            start, end = self._centiles, self._centiles + len(self._differences)
            out[..., end:] = out[..., start : len(self._statistics.names)]
            out[..., start:end] = out[..., self._differences[:, 0]] - out[..., self._differences[:, 1]]
        return BlockFeatures(values[:last])

"""Stage 3: each block gets a feature vector, as soon as the rows that it reads have arrived."""

import numpy as np

from oksa_fastpath.features.extractor import BlockFeatures, Extractor
from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.regions.region import FaceImage


class BlockFeatureStream:
    """Extracts features down one face, in bands that are counted from its first row."""

    def __init__(self, extractor: Extractor, width: int, room: int = 0) -> None:
        self._extractor, self._stream = extractor, extractor.stream(width)
        columns, block_rows = -(-width // extractor.block), -(-room // extractor.block)
        self._values = RowBuffer(np.float32, columns, len(extractor.names), room=block_rows)
        self._features = BlockFeatures(self._values.rows)

    @property
    def rows_needed(self) -> int:
        """The pixel rows that the face must have for another band to be extracted."""
        extractor = self._extractor
        return (len(self._features.values) + extractor.band) * extractor.block + extractor.lookahead

    def advance(self, image: FaceImage, ended: bool) -> BlockFeatures:
        """Take all the face's rows so far, and return the features of every band that they complete."""
        extractor, rows = self._extractor, len(image.pixels)
        begun = -(-rows // extractor.block)
        complete_bands = (rows - extractor.lookahead) // extractor.block // extractor.band
        first, last = len(self._features.values), begun if ended else complete_bands * extractor.band
        if last > first:
            self._features = self._stream.extract(image, first, last, self._values.extend_to(begun))
        return self._features


def extract_features(extractor: Extractor, image: FaceImage) -> BlockFeatures:
    """Run this stage on a whole face."""
    rows, width, _ = image.pixels.shape
    return BlockFeatureStream(extractor, width, rows).advance(image, ended=True)

"""Real feature vectors, for the benchmarks of searching and of training."""

from pathlib import Path

import numpy as np

from benchmarks.shared_folder import load_peers
from oksa_fastpath.features.classic import ClassicExtractor, classic_settings
from oksa_fastpath.images import list_images, read_image
from oksa_fastpath.pipeline.block_features import extract_features
from oksa_fastpath.pipeline.silhouette import find_silhouette


def real_features(shared: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return standardised classic features, float32 [blocks, 62], of the line-scan frames and the reference board."""
    extractor = ClassicExtractor(classic_settings(32, 3), 3)

    def features(image: np.ndarray) -> np.ndarray:
        return extract_features(extractor, find_silhouette(None, image)).values.reshape(-1, len(extractor.names))

    board = features(load_peers(shared).reference_board())
    frames = np.vstack([features(read_image(path)) for path in list_images(shared / "data/linescan/images")])
    mean, spread = frames.mean(0), frames.std(0)
    return (frames - mean) / spread, (board - mean) / spread

"""Features that were learned from labels. The line runs them without PyTorch."""

from oksa_fastpath.features.learned.extractor import LearnedExtractor

__all__ = ["LearnedExtractor"]

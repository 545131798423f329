"""Learning features from labels. This is the only part of Oksa that needs PyTorch."""

from oksa_tools.training.learned.learning import LearnedFeatures, learn_features

__all__ = ["LearnedFeatures", "learn_features"]

"""The kinds of feature. This file and the settings import no numba, so a recipe loads quickly."""

from importlib import import_module
from typing import TYPE_CHECKING

from oksa_fastpath.features.settings import FeatureSettings

if TYPE_CHECKING:
    from oksa_fastpath.features.extractor import Extractor

KINDS = {"classic": "ClassicExtractor", "context": "ContextExtractor", "learned": "LearnedExtractor"}


def make_extractor(settings: FeatureSettings, channels: int) -> "Extractor":
    """Return the extractor for a recipe's feature settings, and images of 1 or 3 channels."""
    return getattr(import_module(f"{__name__}.{settings.kind}"), KINDS[settings.kind])(settings, channels)

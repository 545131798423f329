"""Pixels to result, as a library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oksa_fastpath.errors import OksaError
    from oksa_fastpath.pipeline.inspector import Inspector
    from oksa_fastpath.recipe.calibration import Calibration
    from oksa_fastpath.recipe.recipe import Recipe
    from oksa_fastpath.result import Defect, PixelSize, Result

__all__ = ["Calibration", "Defect", "Inspector", "OksaError", "PixelSize", "Recipe", "Result"]

_HOMES = {
    "Calibration": "recipe.calibration",
    "Inspector": "pipeline.inspector",
    "OksaError": "errors",
    "Recipe": "recipe.recipe",
}


def __getattr__(name: str) -> Any:
    # Loaded on demand: numba takes longer to import than `oksa push` may take in all.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'result')}"), name)

"""Other lamps and other surfaces, imitated on a batch of pictures."""

import numpy as np
import torch

from oksa_fastpath.features.learned.light import DIMMEST
from oksa_fastpath.features.learned_settings import BYTE_INPUT_UNIT
from oksa_fastpath.kernels.compiled import allocating_kernel

_TINT, _EXPOSURE = 0.15, (-0.15, 0.1)  # logs of gains. The light cancels them but for what they saturate.
_TINT_ERROR, _LIGHT_ERROR = 0.012, 0.05  # the line measures the light on other rows than training does
_CONTRAST = 0.12
_BRIGHTEST = np.float32(255 / BYTE_INPUT_UNIT - 1)  # that the line's input can hold


def relight(pixels: np.ndarray, lights: np.ndarray, variety: float, rng: np.random.Generator) -> torch.Tensor:
    """Return a network's input, about `level / light - 1`, for levels [pictures, rows, columns, channels]."""
    count, height, _, channels = pixels.shape
    changed = rng.random((count, 1)) < 0.5
    gains = np.exp(changed * (rng.uniform(-_TINT, _TINT, lights.shape) + rng.uniform(*_EXPOSURE, (count, 1))))
    errors = np.exp(rng.normal(0, _TINT_ERROR, (count, channels)) + rng.normal(0, _LIGHT_ERROR, (count, 1)))
    scales = errors / (lights * gains).clip(DIMMEST, 250)
    powers = rng.normal(0, _CONTRAST, (count, 1)) + rng.normal(0, _CONTRAST / 4, (count, channels))
    powers = (variety * powers).clip(-0.6, 0.6)
    per_value = np.tile(np.stack([gains, scales, powers], axis=1).astype(np.float32), pixels.shape[2])
    return torch.from_numpy(_relight(pixels.reshape(count, height, -1), per_value).reshape(pixels.shape))


@allocating_kernel
def _relight(pixels: np.ndarray, per_value: np.ndarray) -> np.ndarray:
    out, one = np.empty(pixels.shape, np.float32), np.float32(1)
    for n in range(len(pixels)):
        gains, scales, powers = per_value[n, 0], per_value[n, 1], per_value[n, 2]
        for y in range(pixels.shape[1]):
            for k in range(pixels.shape[2]):
                level = min(np.float32(pixels[n, y, k]) * gains[k], np.float32(255)) * scales[k]
                # Close to level ** (1 + power) - 1, and much cheaper.
                out[n, y, k] = min((level - one) * (one + powers[k] * min(level, one)), _BRIGHTEST)
    return out

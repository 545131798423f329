"""A pretrained network as a teacher. The detector learns to predict its features, which sharpens its eye for texture.

The teacher runs once over the training images. A recipe holds nothing of it.
"""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np
import torch

from oksa_fastpath.errors import OksaError
from oksa_tools.training.learned.pictures import Picture
from oksa_tools.training.passes import Passes, spread_over

TOKEN_SIDE, DIMENSIONS = 16, 64  # working px to a token, and the principal axes that are kept of its features
_DEPTH = 8  # transformer blocks. Later ones know more of objects than of surfaces.
_MOST_PIXELS = 60e6  # working px that the teacher looks at
_WINDOW = 32  # tokens a side that it takes at once, since attention costs the square of their number
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # of ImageNet, which it expects


def load_teacher(name: str) -> Any:
    """Return a DINOv2 model from the Hugging Face hub or from a folder, or raise an OksaError that says why not."""
    if not find_spec("transformers"):
        raise OksaError("a teacher needs the 'teacher' extra: pip install '.[teacher]' in Oksa's folder")
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        model = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False).eval()
    except (OSError, ValueError) as error:
        raise OksaError(f"cannot load the teacher {name}: {str(error).splitlines()[0]}") from error
    if model.config.model_type != "dinov2":
        raise OksaError(f"the teacher {name} is a {model.config.model_type} model; use a DINOv2 model")
    model.encoder.layer = model.encoder.layer[:_DEPTH]
    return model


def with_tokens(pictures: list[Picture], model: Any, passes: Passes) -> list[Picture]:
    """Return the pictures with the teacher's features. Those that it had no time for get NaN."""
    count = max(int(_MOST_PIXELS / np.mean([picture.owners.size for picture in pictures])), 1)
    chosen = spread_over(range(len(pictures)), count)
    seen = list(passes.run("Asking the teacher", partial(_tokens, model), [pictures[index] for index in chosen]))
    sample = np.concatenate([each.reshape(-1, each.shape[2])[::4] for each in seen], dtype=np.float32)
    mean, (variances, axes) = sample.mean(axis=0), np.linalg.eigh(np.cov(sample.T, ddof=0))
    projection = np.zeros((len(mean), DIMENSIONS), np.float32)
    kept = (axes * variances.clip(1e-6) ** -0.25)[:, -DIMENSIONS:]  # halfway to whitening
    projection[:, : kept.shape[1]] = kept / (((sample - mean) @ kept).std() + 1e-9)
    tokens = {index: (each - mean) @ projection for index, each in zip(chosen, seen, strict=True)}
    unseen = np.full((1, 1, DIMENSIONS), np.nan, np.float32)
    return [replace(picture, tokens=tokens.get(index, unseen)) for index, picture in enumerate(pictures)]


@torch.no_grad()
def _tokens(model: Any, picture: Picture) -> np.ndarray:
    """Return float16 [rows, columns, features], with the light at half of the teacher's white."""
    height, width, _ = picture.pixels.shape
    padded = np.pad(picture.pixels, [(0, -height % TOKEN_SIDE), (0, -width % TOKEN_SIDE), (0, 0)], "edge")
    rows, columns, side = padded.shape[0] // TOKEN_SIDE, padded.shape[1] // TOKEN_SIDE, model.config.patch_size
    levels = np.minimum(padded * np.float32(0.5 / picture.light.mean()), 1)
    levels = (
        np.atleast_3d(cv2.resize(levels, (columns * side, rows * side), interpolation=cv2.INTER_AREA)) - _MEAN
    ) / _SPREAD
    image = torch.from_numpy(levels).permute(2, 0, 1)[None].to(model.device)
    tokens = np.empty((rows, columns, model.config.hidden_size), np.float16)
    for down in np.array_split(range(rows), -(-rows // _WINDOW)):
        for across in np.array_split(range(columns), -(-columns // _WINDOW)):
            (top, bottom), (left, right) = ((each[0], each[-1] + 1) for each in (down, across))
            window = image[..., top * side : bottom * side, left * side : right * side]
            features = model(pixel_values=window).last_hidden_state[0, 1:]
            tokens[top:bottom, left:right] = features.view(len(down), len(across), -1).numpy(force=True)
    return tokens

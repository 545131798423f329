"""A pretrained network as a teacher, on the machine that trains. A recipe holds nothing of it.

The detector can learn to predict its features, which sharpens its eye for texture. And its view of each candidate tells
which others an engineer's answer holds for.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np
import torch

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.learned.light import light_of
from oksa_tools.training.learned.hardware import device, quickest_float, threads
from oksa_tools.training.learned.pictures import Picture
from oksa_tools.training.options import DEFAULT_TEACHER
from oksa_tools.training.passes import Passes, spread_over

TOKEN_SIDE, DIMENSIONS = 16, 64  # working px to a token, and the principal axes that are kept of its features
_DEPTH = 8  # transformer blocks. Later ones know more of objects than of surfaces.
_MOST_PIXELS = 60e6  # working px that the teacher looks at
_WINDOW = 32  # tokens a side that it takes at once, since attention costs the square of their number
_VIEW_TOKENS, _MOST_STRETCH = 6, 3  # tokens a side of a box's view, and how far a thin one is stretched to fill it
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # of ImageNet, which it expects


def find_teacher(name: str | None, purpose: str, notes: list[str], passes: Passes) -> Any:
    """Return the teacher of this name. Without the default one, training goes on: that gives None, and a note."""
    if name is None:
        return None
    passes.progress(f"Loading the teacher {name}", 0)
    try:
        return _load(name).to(device(), quickest_float())
    except OksaError as error:
        if name != DEFAULT_TEACHER:
            raise
        notes.append(f"trained without a pretrained teacher, which would help with {purpose}: {error}")
        return None


def _load(name: str) -> Any:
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
    with threads(1):  # for each of the threads that share the images
        seen = list(passes.run("Asking the teacher", partial(_tokens, model), [pictures[index] for index in chosen]))
    reduce = principal_features(np.concatenate([each.reshape(-1, each.shape[2])[::4] for each in seen]))
    tokens = {index: reduce(each) for index, each in zip(chosen, seen, strict=True)}
    unseen = np.full((1, 1, DIMENSIONS), np.nan, np.float32)
    return [replace(picture, tokens=tokens.get(index, unseen)) for index, picture in enumerate(pictures)]


def principal_features(sample: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return the projection of features like the sample's on DIMENSIONS axes, halfway to whitening and of spread 1."""
    sample = sample.astype(np.float32)
    mean, (variances, axes) = sample.mean(axis=0), np.linalg.eigh(np.cov(sample.T, ddof=0))
    projection = np.zeros((len(mean), DIMENSIONS), np.float32)
    kept = (axes * variances.clip(1e-6) ** -0.25)[:, -DIMENSIONS:]
    projection[:, : kept.shape[1]] = kept / (((sample - mean) @ kept).std() + 1e-9)
    return lambda features: (features - mean) @ projection


@torch.no_grad()
def _tokens(model: Any, picture: Picture) -> np.ndarray:
    """Return float16 [rows, columns, features]."""
    height, width, _ = picture.pixels.shape
    padded = np.pad(picture.pixels, [(0, -height % TOKEN_SIDE), (0, -width % TOKEN_SIDE), (0, 0)], "edge")
    rows, columns, side = padded.shape[0] // TOKEN_SIDE, padded.shape[1] // TOKEN_SIDE, model.config.patch_size
    image = _as_input(
        model, [cv2.resize(padded, (columns * side, rows * side), interpolation=cv2.INTER_AREA)], picture.light
    )
    tokens = np.empty((rows, columns, model.config.hidden_size), np.float16)
    for down in np.array_split(range(rows), -(-rows // _WINDOW)):
        for across in np.array_split(range(columns), -(-columns // _WINDOW)):
            (top, bottom), (left, right) = ((each[0], each[-1] + 1) for each in (down, across))
            window = image[..., top * side : bottom * side, left * side : right * side]
            features = model(pixel_values=window).last_hidden_state[0, 1:]
            tokens[top:bottom, left:right] = features.view(len(down), len(across), -1).float().numpy(force=True)
    return tokens


@torch.no_grad()
def view_boxes(model: Any, pixels: np.ndarray, boxes: list[tuple[float, ...]]) -> np.ndarray:
    """Return float16 [boxes, features]: the teacher's summary of each box's view, and its features on the box."""
    pixels, side = np.atleast_3d(pixels), _VIEW_TOKENS * model.config.patch_size
    light, views = light_of(pixels), []
    for x, y, width, height in boxes:
        sides = np.multiply((width, height), 1.3) + 20
        size = sides.clip(sides.max() / _MOST_STRETCH).astype(int).tolist()
        view = cv2.getRectSubPix(pixels, size, (x + width / 2, y + height / 2))
        views.append(
            cv2.resize(view, (side, side), interpolation=cv2.INTER_AREA if size[0] > side else cv2.INTER_CUBIC)
        )
    seen = torch.cat([model(pixel_values=some).last_hidden_state for some in _as_input(model, views, light).split(32)])
    grid = seen[:, 1:].unflatten(1, (_VIEW_TOKENS, _VIEW_TOKENS)).float()
    pooled = [grid[:, rim:-rim, rim:-rim].mean(dim=(1, 2)) for rim in (1, 2)]
    return np.asarray(torch.cat([seen[:, 0].float(), *pooled], dim=1).numpy(force=True), np.float16)


def _as_input(model: Any, images: list[np.ndarray], light: np.ndarray) -> torch.Tensor:
    """The light becomes half of the teacher's white."""
    levels = np.minimum(np.array([np.atleast_3d(each) for each in images]) * np.float32(0.5 / light.mean()), 1)
    return torch.from_numpy((levels - _MEAN) / _SPREAD).permute(0, 3, 1, 2).to(model.device, model.dtype)

"""A recipe's examples as a COCO data set."""

from dataclasses import replace
from pathlib import Path

import cv2

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import write_durably
from oksa_tools.datasets import Dataset, Sample, write_coco
from oksa_tools.training.memory import example_samples


def export_examples(recipe: Recipe, folder: Path) -> int:
    """Write the examples' pictures and a `labels.json` into a new or empty folder, and return the number of pictures.

    Images that are not complete say so, and sound examples have the category `sound`, as `load_dataset` reads them.
    """
    samples, _ = example_samples(recipe.examples)
    if not samples:
        raise OksaError("the recipe has no examples to export")
    written: list[Sample] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise OksaError(f"{folder}: is not empty; export the examples into a folder of their own")
        for sample in samples:
            pixels, path = sample.read(), folder / f"{len(written) + 1:04}.png"
            write_durably(path, bytes(cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1]))
            written.append(replace(Sample(path, sample.labels), complete=sample.complete, sound=sample.sound))
    except OSError as error:
        raise OksaError(f"{folder}: cannot write the examples: {error.strerror}") from error
    write_coco(Dataset(written, recipe.boundaries.class_names[1:]), folder / "labels.json")
    return len(written)

"""How many good pieces lose their pass when their images are spoiled."""

import numpy as np

from oksa_fastpath import Inspector, PixelSize, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.intake import Intake
from oksa_fastpath.pipeline.silhouette import find_silhouette
from oksa_fastpath.regions.silhouette import piece_rows
from oksa_fastpath.result import MISSING, UNKNOWN, Result
from oksa_tools.benchmarks.spoilers import SPOILERS, Subject
from oksa_tools.datasets import Dataset
from oksa_tools.parallel import parallel_map
from oksa_tools.tables import Row

_NOMINAL = PixelSize(0.3, 0.3)  # for drawing, where the recipe has no pixel size
_BACKGROUND = 8  # the grey level behind a piece that fills its image
_LEAST_SIDE = 64  # px of a piece that can be spoiled


def subject_of(recipe: Recipe, image: np.ndarray, seed: list[int]) -> Subject:
    """Return the image of a piece, ready for a spoiler."""
    face = find_silhouette(recipe.belt, Intake(recipe.channels).convert(image))
    top, bottom = piece_rows(face.spans)
    left, right = np.median(face.spans[top:bottom], axis=0).astype(int).tolist()
    belt = np.full(recipe.channels, _BACKGROUND)
    if recipe.belt:
        left, right = max(left - 4, 0), min(right + 4, image.shape[1])  # A span leaves out the piece's blurred rim.
        beside = np.delete(face.pixels, slice(left, right), axis=1)
        belt = np.median(beside, axis=(0, 1)) if beside.size else belt
    pixels, random = face.pixels.astype(np.float32), np.random.default_rng(seed)
    return Subject(pixels, (left, top, right, bottom), belt, recipe.pixel_size or _NOMINAL, random)


def measure_spoiled(recipe: Recipe, dataset: Dataset, count: int, seed: int) -> tuple[int, list[Row]]:
    """Spoil `count` images in each way. Return how many good pieces there were to spoil, and a row for each way."""
    inspector = Inspector(recipe)

    def is_clear(image: np.ndarray) -> bool:
        inspection = inspector.inspect_face(image)
        face, spans = inspection.face, inspection.blocks.image.spans
        return not (face.fault or face.defects) and (np.diff(spans) >= _LEAST_SIDE).sum() >= _LEAST_SIDE

    samples = dataset.samples
    clear = parallel_map(lambda sample: is_clear(sample.read()), samples)
    good = [sample for sample, passes in zip(samples, clear, strict=True) if passes]
    if not good:
        raise OksaError("the recipe finds a defect in each of these images, so none has a pass to lose")
    spoilers = {name: each for name, each in SPOILERS.items() if recipe.channels == 3 or not each.needs_colour}

    def spoil_in_each_way(trial: int) -> list[Result]:
        image = good[trial * len(good) // count].read()
        subjects = (subject_of(recipe, image, [seed, trial, *name.encode()]) for name in spoilers)
        return [inspector.inspect(spoil(subject)) for spoil, subject in zip(spoilers.values(), subjects, strict=True)]

    by_way = zip(*parallel_map(spoil_in_each_way, range(count)), strict=True)
    results = dict(zip(spoilers, by_way, strict=True))
    results["all"] = sum(results.values(), ())
    return len(good), [_row(name, each) for name, each in results.items()]


def _row(name: str, results: tuple[Result, ...]) -> Row:
    classes = [{defect.class_name for defect in result.defects} for result in results]
    outcomes = {
        "lose their pass %": [bool(result.defects) or not result.inspected for result in results],
        "not inspected %": [not result.inspected for result in results],
        "unknown or missing %": [bool(found & {UNKNOWN, MISSING}) for found in classes],
    }
    return {"spoiled by": name} | {title: 100 * float(np.mean(each)) for title, each in outcomes.items()}

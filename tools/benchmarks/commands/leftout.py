from dataclasses import replace
from typing import Annotated

import numpy as np
import typer

from benchmarks.shared_folder import SharedOption
from oksa_fastpath import Inspector, PixelSize
from oksa_fastpath.result import MISSING, UNKNOWN
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.datasets import Dataset, Sample, load_dataset
from oksa_tools.evaluation.matching import match_inspection
from oksa_tools.parallel import parallel_map
from oksa_tools.tables import Row, show
from oksa_tools.training import TrainingOptions, train

app = typer.Typer()


@app.command()
def leftout(
    shared: SharedOption,
    classes: Annotated[list[str] | None, typer.Argument(help="Default: resin and marrow.")] = None,
    features: str = "context",
    seed: int = 0,
    as_json: JsonOption = False,
) -> None:
    """Train on the lumber without every frame that shows a class, and count how much of that class is still flagged."""
    training, test = (load_dataset(shared / "data/lumber" / part) for part in ("train", "test"))
    options = TrainingOptions(features=features, seed=seed, pixel_size=PixelSize(0.28, 0.69))
    rows = [_left_out(name, training, test, options) for name in classes or ["resin", "marrow"]]
    show(f"Classes left out of training, {features} features", rows, as_json)


def _left_out(name: str, training: Dataset, test: Dataset, options: TrainingOptions) -> Row:
    def shows_it(sample: Sample) -> bool:
        return any(label.class_name == name for label in sample.labels or [])

    kept = [sample for sample in training.samples if not shows_it(sample)]
    inspector = Inspector(train(replace(training, samples=kept), options))

    def found_as(sample: Sample) -> list[str | None]:
        matching = match_inspection(sample.labels or [], inspector.inspect_face(sample.read()))
        return [
            None if best is None else matching.defects[best].class_name
            for label, best in zip(matching.labels, matching.best, strict=True)
            if label.class_name == name
        ]

    names = [each for found in parallel_map(found_as, list(filter(shows_it, test.samples))) for each in found]
    return {
        "class": name,
        "training frames": len(kept),
        "test defects": len(names),
        "flagged %": 100 * float(np.mean([each is not None for each in names])),
        "as unknown %": 100 * float(np.mean([each in (UNKNOWN, MISSING) for each in names])),
    }

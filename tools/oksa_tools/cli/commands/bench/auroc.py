from pathlib import Path
from typing import Annotated

import typer

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import Row, show

app = typer.Typer()


@app.command()
def auroc(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled images, of good and of flawed pieces.")],
    as_json: JsonOption = False,
) -> None:
    """Measure how well a recipe ranks flawed pieces above good ones, as the area under its ROC curve."""
    from sklearn.metrics import roc_auc_score

    from oksa_fastpath import Inspector, Recipe
    from oksa_tools.datasets import Sample, load_dataset
    from oksa_tools.parallel import parallel_map

    inspector = Inspector(Recipe.load(recipe))
    samples = [
        sample
        for sample in load_dataset(data, bit_depth=inspector.recipe.bit_depth, purpose="scoring").samples
        if sample.good or sample.defective
    ]
    flawed = [sample.defective for sample in samples]
    if len(set(flawed)) < 2:
        raise OksaError(f"{data}: needs labels, and images both with and without defects")

    def rate(sample: Sample) -> tuple[float, float, float]:
        inspection = inspector.inspect_face(sample.read())
        surest = max((each.confidence for each in inspection.candidates), default=0)
        return surest, float(inspection.blocks.novelty.max()), inspection.face.score

    confidences, novelties, scores = zip(*parallel_map(rate, samples), strict=True)
    rows: list[Row] = [
        {"ranked by": name, "AUROC %": 100 * float(roc_auc_score(flawed, ratings))}
        for name, ratings in (("surest candidate", confidences), ("strangest block", novelties), ("score", scores))
    ]
    show(f"{sum(flawed)} flawed and {len(flawed) - sum(flawed)} good pieces", rows, as_json)

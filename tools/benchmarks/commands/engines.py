from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import typer

from benchmarks.shared_folder import LumberRecipeArgument, SharedOption, real_boards, run_peer
from oksa_fastpath import OksaError, Recipe
from oksa_fastpath.features.learned_settings import LearnedSettings
from oksa_fastpath.pipeline.block_features import extract_features
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_tools.benchmarks.timing import median_ms, one_core
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import Row, show

app = typer.Typer()

_COLUMNS, _HEIGHTS = 704, (256, 1024, 6944)  # px. An engine may be quicker on a strip, which stays in the cache.


@app.command()
def engines(recipe: LumberRecipeArgument, shared: SharedOption, as_json: JsonOption = False) -> None:
    """Time the detector on real boards, from bytes to block features, against its layers on other engines."""
    from benchmarks.onnx_export import export_detector

    spec = ExtractorSpec.of(Recipe.load(recipe))
    if not isinstance(spec.settings, LearnedSettings):
        raise OksaError(f"{recipe} has no network; give a recipe with learned features")
    images = [spec.extract(board)[0] for board in real_boards(shared)]
    pixels = mean(image.pixels[..., 0].size for image in images)
    rows: list[Row] = []
    with one_core(), TemporaryDirectory() as folder:
        for with_head in True, False:
            times = {}
            for height in _HEIGHTS:
                export_detector(spec.settings, height, _COLUMNS, with_head, Path(folder, "detector.onnx"))
                for engine, ms in run_peer(shared, "engines.py", Path(folder, "detector.onnx")).items():
                    times[f"{engine}, {height} rows at a time"] = ms * pixels / (height * _COLUMNS)
            own = mean(median_ms(partial(extract_features, spec.extractor, image)) for image in images)
            best = min(times, key=times.__getitem__)
            what = "the whole network" if with_head else "all but the block head"
            rows.append(
                {"engines run": what, "best": best, "ms": times[best], "Oksa, ms": own, "ratio": times[best] / own}
            )
    show("The detector's time for a board", rows, as_json)

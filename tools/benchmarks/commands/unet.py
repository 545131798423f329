from functools import partial

import numpy as np
import typer

from benchmarks.shared_folder import LumberRecipeArgument, SharedOption, load_peers, real_boards, run_peer
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.images import list_images, read_image
from oksa_tools.benchmarks.timing import one_core, side_by_side
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import Row, show
from oksa_tools.training.passes import spread_over

app = typer.Typer()

_FRAMES, _ROUNDS = 60, 5
_UNET_PIXELS = 640 * 224


@app.command()
def unet(recipe: LumberRecipeArgument, shared: SharedOption, as_json: JsonOption = False) -> None:
    """Time the whole inspection of lumber frames and of whole boards against a U-Net, on one core."""
    peers, inspector, boards = load_peers(shared), Inspector(Recipe.load(recipe)), real_boards(shared)
    frames = map(read_image, spread_over(list_images(shared / "data/lumber/test"), _FRAMES))
    jobs = {str(number): partial(inspector.inspect, image) for number, image in enumerate([*frames, *boards])}
    with one_core():
        rounds = [(peers.unet_ms(), *side_by_side(jobs, runs=3).values()) for _ in range(_ROUNDS)]
        engines = run_peer(shared, "engines.py", shared / "peers/unet.onnx")
    unet_ms, *times = np.median(rounds, axis=0).tolist()
    fastest = min(engines, key=engines.__getitem__)

    def row(what: str, ms: float, unet_frames: float = 1) -> Row:
        return {
            "what": what,
            "ms": float(ms),
            f"times as fast as onnxruntime_fp32, {unet_ms:.1f} ms a frame": float(unet_frames * unet_ms / ms),
            f"as {fastest}, {engines[fastest]:.1f} ms": float(unet_frames * engines[fastest] / ms),
        }

    board_frames = float(np.mean([board[..., 0].size for board in boards])) / _UNET_PIXELS
    rows = [
        row("the mean frame", np.mean(times[:_FRAMES])),
        row("the slowest frame", max(times[:_FRAMES])),
        row("the mean board, by area", np.mean(times[_FRAMES:]), board_frames),
    ]
    show(f"{inspector.recipe.features.kind.capitalize()} features against a U-Net", rows, as_json)

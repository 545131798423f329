"""The peers and the reference board, which come with the real data and not with Oksa."""

import json
import subprocess
import sys
from importlib import util
from pathlib import Path
from types import ModuleType
from typing import Annotated

import numpy as np
from typer import Argument, Option

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import list_images, read_image
from oksa_tools.datasets import load_dataset
from oksa_tools.training import TrainingOptions, train

SOFTWOOD_RULES = Path(__file__).parents[2] / "config/rules/softwood.toml"  # for the lumber's classes
SharedOption = Annotated[
    Path, Option(envvar="OKSA_SHARED", metavar="DIR", help="The folder with the real data, and peers/peers.py to run.")
]
LumberRecipeArgument = Annotated[Path, Argument(metavar="RECIPE", help="Trained on data/lumber/train.")]


def load_peers(shared: Path) -> ModuleType:
    """Import `peers/peers.py` from the folder of real data."""
    path = shared / "peers/peers.py"
    specification = util.spec_from_file_location("peers", path)
    if not (path.is_file() and specification and specification.loader):
        raise OksaError(f"{path} does not exist; set OKSA_SHARED to the folder of real data")
    module = util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def run_peer(shared: Path, script: str, *arguments: Path) -> dict[str, float]:
    """Run a script of the peers, on the cores that this thread may use, and return the figures that it prints."""
    done = subprocess.run([sys.executable, shared / "peers" / script, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise OksaError(f"peers/{script} failed: {done.stderr.strip().splitlines()[-1]}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def real_boards(shared: Path) -> list[np.ndarray]:
    """Return the four whole boards of 4.8 m."""
    return [read_image(path) for path in list_images(shared / "data/boards/images")]


def reference_recipe(shared: Path, features: str = "classic", block: int | None = 32) -> Recipe:
    """Train on the line-scan frames, as `oksa train data/linescan --features classic --block 32 --map 18x12` does."""
    options = TrainingOptions(features=features, block=block, detection_size=(18, 12))
    return train(load_dataset(shared / "data/linescan"), options)

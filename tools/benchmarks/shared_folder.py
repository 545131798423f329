"""The peers and the reference board, which come with the real data and not with Oksa."""

from importlib import util
from pathlib import Path
from types import ModuleType
from typing import Annotated

from typer import Option

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_tools.datasets import load_dataset
from oksa_tools.training import TrainingOptions, train

SharedOption = Annotated[
    Path, Option(envvar="OKSA_SHARED", metavar="DIR", help="The folder with the real data, and peers/peers.py to run.")
]


def load_peers(shared: Path) -> ModuleType:
    """Import `peers/peers.py` from the folder of real data."""
    path = shared / "peers/peers.py"
    specification = util.spec_from_file_location("peers", path)
    if not (path.is_file() and specification and specification.loader):
        raise OksaError(f"{path} does not exist; set OKSA_SHARED to the folder of real data")
    module = util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def reference_recipe(shared: Path, features: str = "classic", block: int | None = 32) -> Recipe:
    """Train on the line-scan frames, as `oksa train data/linescan --features classic --block 32 --map 18x12` does."""
    options = TrainingOptions(features=features, block=block, detection_size=(18, 12))
    return train(load_dataset(shared / "data/linescan"), options)

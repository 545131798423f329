import time
from functools import partial

import numpy as np
import typer
from minisom import MiniSom
from scipy.spatial.distance import cdist

from benchmarks.real_features import real_features
from benchmarks.shared_folder import SharedOption
from oksa_tools.benchmarks.timing import median_ms, one_core
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.projections import PROJECTIONS, Projection, project
from oksa_tools.projections.measures import places_on_map
from oksa_tools.tables import Row, show

app = typer.Typer()

COLUMNS, ROWS = 18, 12
STEPS_A_NODE = 500  # Kohonen's rule for sequential training


@app.command()
def maps(shared: SharedOption, as_json: JsonOption = False) -> None:
    """Time the training of a map with each projection and with MiniSom, on real features and one core."""
    vectors, _ = real_features(shared)

    def row(name: str, ms: float, made: Projection) -> Row:
        apart = cdist(vectors, made.codebook)
        first, second = (places_on_map(nodes, made.cells, COLUMNS) for nodes in apart.argpartition(1)[:, :2].T)
        return {
            "projection": name,
            "ms": ms,
            "quantisation error": float(apart.min(1).mean()),
            "two best nodes not adjacent, %": float(100 * np.mean(abs(first - second).max(1) > 1)),
        }

    rows = []
    with one_core():
        for name in PROJECTIONS:
            job = partial(project, name, vectors, None, COLUMNS, ROWS, 0)
            rows.append(row(name, median_ms(job, 3), job()))
        for sigma in 1, 3:  # its default, and one wide enough to order a map of this size
            start = time.perf_counter()
            theirs = MiniSom(ROWS, COLUMNS, vectors.shape[1], sigma=sigma, random_seed=0)
            theirs.pca_weights_init(vectors)
            theirs.train(vectors, STEPS_A_NODE * COLUMNS * ROWS, random_order=True)
            made = Projection(theirs.get_weights().reshape(COLUMNS * ROWS, -1), np.arange(COLUMNS * ROWS))
            rows.append(row(f"MiniSom, sigma {sigma}", 1000 * (time.perf_counter() - start), made))
    show(f"A map of {COLUMNS}x{ROWS} from {len(vectors):,} vectors of {vectors.shape[1]} features", rows, as_json)

from typing import Annotated

import typer
from typer import Option

from benchmarks import node_client
from benchmarks.plant_clients import PHASES, PlantBenchmark
from oksa_fastpath import OksaError
from oksa_tools.cli.benchmarking import JsonOption, OwnRecipeOption, folder_and_recipe
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def plant(
    recipe: OwnRecipeOption = None,
    rounds: Annotated[int, Option(min=1, help="In each, the clients are stalled, killed and started again.")] = 10,
    pieces: Annotated[int, Option(min=PHASES, help="In each round.")] = 1000,
    rate: Annotated[float, Option(min=1, help="Pieces a second, at most.")] = 50,
    priority: Annotated[int, Option(min=0, max=90, help="processes.realtime_priority; the service has 40.")] = 40,
    as_json: JsonOption = False,
) -> None:
    """Time a station with an OPC UA client and a subscriber that are stalled, killed and reconnected.

    A station without either sorts a quarter as many pieces before it, and again after it.
    """
    if not node_client.is_installed():
        raise OksaError("the OPC UA client is not installed; install Node.js, and run `make node-client`")
    with folder_and_recipe(recipe) as (folder, recipe_file):
        bench = PlantBenchmark(folder, recipe_file, pieces // PHASES, rate, priority)
        before = bench.alone("without, before", rounds)
        with_clients, deliveries = bench.with_clients(rounds)
        show("Latency", [before, with_clients, bench.alone("without, after", rounds)], as_json)
        show("Results, against those that the PLC read", deliveries, as_json)

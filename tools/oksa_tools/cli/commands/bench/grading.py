import typer

from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def grading(as_json: JsonOption = False) -> None:
    """Time the grading of one piece, by rules and with a learned decision, its cutting, and learning from a verdict."""
    from oksa_tools.benchmarks.cutting import cutting_rows
    from oksa_tools.benchmarks.grading import grading_rows, update_rows
    from oksa_tools.benchmarks.timing import one_core

    with one_core():
        show("Grading a piece, median ms", grading_rows(), as_json)
        show("Cutting a board with four faces, ms", cutting_rows(), as_json)
        show("Learning from a verdict, median ms", update_rows(), as_json)

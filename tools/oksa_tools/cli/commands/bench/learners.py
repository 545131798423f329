from typing import Annotated

import typer
from typer import Option

from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def learners(
    size: Annotated[int, Option(min=100, max=200_000, help="Images in each set.")] = 20_000,
    sets: Annotated[int, Option(min=0, max=5, help="With 0, only the stream whose rule changes.")] = 5,
    as_json: JsonOption = False,
) -> None:
    """Score the decision's learners on generated pieces, as in Tables 3 to 9 of the paper. It takes a quarter hour."""
    from oksa_tools.decision.generated.tables import changing_rule_table, paper_tables

    for title, rows in paper_tables(size, sets, lambda stage: typer.echo(stage, err=True)) if sets else ():
        show(title, rows, as_json)
    show(*changing_rule_table(size), as_json)

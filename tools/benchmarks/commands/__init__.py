"""One module for each benchmark, each with a Typer `app`."""

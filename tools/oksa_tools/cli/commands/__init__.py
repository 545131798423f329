"""One module a command, named after it, each with a Typer `app`. Heavy imports stay inside the functions."""

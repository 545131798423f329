"""One module for each command, named after it and with a Typer `app`. Heavy imports stay inside the functions."""

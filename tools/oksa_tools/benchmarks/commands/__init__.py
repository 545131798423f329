"""One module for each sub-command of `oksa bench`, each with a Typer `app`. Heavy imports stay inside functions."""

"""The `oksa` command."""

"""Measurements of speed. They are commands, not tests: a loaded machine must fail nothing."""

"""Compiled building blocks, written with explicit vectors."""

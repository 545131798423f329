"""Starts, pins and watches the processes."""

"""The painter, served to a browser on the engineer's machine."""

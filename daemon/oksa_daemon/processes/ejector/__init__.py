"""The process that drives coils on a remote I/O module."""

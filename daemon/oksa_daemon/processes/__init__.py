"""One sub-package for each process of a station. None imports another: they talk through `ipc`."""

"""A bound on the memory of a process that serves the network."""

import resource
from pathlib import Path


def limit_growth(more_bytes: int) -> None:
    """Let this process grow by so much and no more, so that a client's endless message ends it and no other."""
    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    limit = data_pages * resource.getpagesize() + more_bytes
    if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))

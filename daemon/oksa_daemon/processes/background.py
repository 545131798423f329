"""A thread for slow work inside a process that pieces wait for."""

import sys
from concurrent.futures import ThreadPoolExecutor


def background_thread() -> ThreadPoolExecutor:
    """Return a pool of one thread. It holds the GIL for a quarter of a millisecond at a time, not the usual five."""
    sys.setswitchinterval(0.00025)
    return ThreadPoolExecutor(1)

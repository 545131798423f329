"""Slow work inside a process of the line."""

import sys
from concurrent.futures import ThreadPoolExecutor


def background_thread() -> ThreadPoolExecutor:
    """One thread that holds up the line's thread for a quarter of a millisecond at a time, not Python's usual five."""
    sys.setswitchinterval(0.00025)
    return ThreadPoolExecutor(1)

"""Where PyTorch computes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def device() -> torch.device:
    """Return a CUDA GPU where there is one, and else the processor."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def quickest_float() -> torch.dtype:
    """Return bfloat16 where the processor computes in it, which doubles a transformer's speed, and else float32."""
    native = device().type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if native else torch.float32


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Let each of PyTorch's operations use so many threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)

"""A piece's faces in one frame. Importing this package does not load NumPy."""

from oksa_fastpath.geometry.mounting import Mounting, rows_to_wait

__all__ = ["Mounting", "rows_to_wait"]

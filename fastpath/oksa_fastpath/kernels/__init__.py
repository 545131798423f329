"""Compiled building blocks, written with explicit vectors.

A lane is one element of a vector. The numbers in this package fit the work to the processor's registers and caches.
They change the time that a kernel takes, and never its result.
"""

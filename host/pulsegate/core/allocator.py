"""Tune the memory allocator."""

from functools import cache


@cache
def raise_mmap_threshold() -> None:
    """glibc returns freed memory to the system until it has seen a large block freed (M_MMAP_THRESHOLD in mallopt(3)).

    NumPy's temporary arrays then cause page faults on every allocation, which can take longer than the arithmetic.
    Any program that frees an array of this size has the same effect, so a library call may do it too.
    """
    bytes(30 << 20)  # never touched, so it costs nothing

"""Errors, limits, optional imports, paths, archives, atomic writes and parallel jobs. Nothing here imports NumPy."""

"""The directory for files that pulsegate can regenerate."""

from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    return user_cache_path("pulsegate", appauthor=False)

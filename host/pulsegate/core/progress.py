"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import click

Item = TypeVar("Item")


def track_progress(items: Iterable[Item], count: int, label: str) -> AbstractContextManager[Iterable[Item]]:
    """`with track_progress(...) as items:` advances the bar as `items` are consumed. A `count` under 2 shows none."""
    if count < 2 or not sys.stderr.isatty():
        return nullcontext(items)
    return click.progressbar(items, count, label, show_pos=True, file=sys.stderr)

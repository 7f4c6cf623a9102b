"""Options that the workstation's commands share."""

import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import click

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import require_extra

CLASSIC_RECIPES = ("early-fusion", "stacking", "decision-fusion")
RECIPES = f"One of default, siamese, lstm-gru, {', '.join(CLASSIC_RECIPES)}."


def _split_at_commas(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str]:
    return [name.strip().lower() for name in (text or "").split(",") if name.strip()]


rest = click.option("--rest", metavar="LABEL", help="Each subject's rest: the first five minutes with this label.")

_STUDY_OPTIONS = (
    click.argument("paths", metavar="DATASET...", nargs=-1, required=True, type=click.Path(path_type=Path)),
    click.option(
        "--target",
        default="states",
        show_default=True,
        metavar="TARGET",
        help="states; one state against the others; valence or arousal in three levels; or two, as in valence:4.5.",
    ),
    click.option("--classes", metavar="CLASS=LABEL+LABEL,...", help="Group labels into classes, and drop the others."),
    click.option(
        "--signals",
        metavar="NAME,...",
        callback=_split_at_commas,
        help="Use only these, such as bvp,eda. eda=chest_eda substitutes one for another.",
    ),
    rest,
    click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, metavar="N"),
)


def add_study_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return reduce(lambda function, option: option(function), reversed(_STUDY_OPTIONS), command)


@contextmanager
def require_workstation(extra: str) -> Iterator[None]:
    """Wrap imports of training and evaluation code, which needs Python 3.14 and `pulsegate[extra]`."""
    if sys.version_info < (3, 14):
        raise PulsegateError(f"this command needs Python 3.14, and this is Python {platform.python_version()}")
    with require_extra(extra):
        yield


personalize = click.option(
    "--personalize",
    type=click.Choice(["self"]),
    help="Judge features relative to all of each subject's own recordings. This looks ahead.",
)
base_model = click.option(
    "--from", "base", metavar="NAME|FILE", help="Adapt this model, such as default, in place of training from scratch."
)

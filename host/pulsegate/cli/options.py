"""Options that several commands share, so that they mean the same in each."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Rest = tuple[float, float] | str  # seconds, or a label


def _parse_rest(context: click.Context, parameter: click.Parameter, text: str | None) -> Rest | None:
    if text is None or ":" not in text:
        return text
    try:
        start_s, end_s = map(float, text.split(":"))
    except ValueError:
        start_s = end_s = math.nan
    if not math.isfinite(start_s + end_s):
        raise click.ClickException(f"--rest {text} is not START:END in seconds, such as 60:360")
    return start_s, end_s


def _parse_pairs(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise click.ClickException(f"{parameter.opts[0]} {text} is not of the form {parameter.metavar}")
    return {name.strip().lower(): value.strip() for name, _, value in (text.partition("=") for text in texts)}


def _parse_rates(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    pairs = _parse_pairs(context, parameter, tuple(text if "=" in text else f"*={text}" for text in texts))
    try:
        return {name: float(rate) for name, rate in pairs.items()}
    except ValueError:
        raise click.ClickException(f"--rate {' '.join(texts)} is not a number of hertz") from None


model = click.option(
    "--model",
    default="default",
    show_default=True,
    metavar="NAME|FILE",
    help="A shipped model (default, siamese, lstm-gru) or a model file.",
)
backend = click.option(
    "--backend",
    metavar="NAME",
    help="csim, rtl, virtual, pynq or serial:PORT.  [default: pynq on a board, otherwise csim]",
)
rest = click.option(
    "--rest",
    metavar="START:END|LABEL",
    callback=_parse_rest,
    help="When the subject sat calmly: in seconds, or the first five minutes with this label in labels.csv.",
)
personalize = click.option(
    "--personalize",
    metavar="self|RECORDING",
    help="Judge features relative to the subject's own: this whole recording, which looks ahead, or another one.",
)
step = click.option(
    "--step",
    "step_s",
    type=click.IntRange(1, 86_400),
    default=15,
    show_default=True,
    metavar="SECONDS",
    help="From one window to the next.",
)
by = click.option(
    "--by",
    multiple=True,
    metavar="label|hour|COLUMN",
    help="Group a data set's spans by this, such as the sheet's column phase. Repeat it to cross several.",
)
output = click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="Write here, not to standard output."
)
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace an existing output file of any kind, unless it is an input or read-only."
)
jobs = click.option(
    "--jobs", type=click.IntRange(1, 1024), default=1, metavar="N", help="Recordings to work on at once."
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://127.0.0.1:8786."
)

_READ_OPTIONS = (
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="SIGNAL=NAME",
        callback=_parse_pairs,
        help="The column, channel or file that holds a signal (or time), such as bvp=green.",
    ),
    click.option(
        "--unit",
        "units",
        multiple=True,
        metavar="SIGNAL=UNIT",
        callback=_parse_pairs,
        help="A unit that the file does not state, such as eda=kOhm or time=ms.",
    ),
    click.option(
        "--rate",
        "rates_hz",
        multiple=True,
        metavar="[SIGNAL=]HZ",
        callback=_parse_rates,
        help="The sampling rate of a file that has no times.",
    ),
    click.option("--invert-pulse", is_flag=True, help="The pulse falls with each beat, as raw light intensity does."),
    click.option("--timezone", metavar="ZONE", help="The zone of dates that name none, such as Europe/Berlin or UTC."),
)


def add_read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that supply what a file omits. The command receives them as one argument, `read_options`."""

    @functools.wraps(command)
    def call_with_read_options(*arguments: Any, **options: Any) -> Any:
        from pulsegate.readers.options import ReadOptions

        fields = {name: options.pop(name) for name in ("columns", "units", "rates_hz", "invert_pulse", "timezone")}
        return command(*arguments, read_options=ReadOptions(**fields), **options)

    return functools.reduce(lambda function, option: option(function), reversed(_READ_OPTIONS), call_with_read_options)

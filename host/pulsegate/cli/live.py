"""`pulsegate live`."""

from __future__ import annotations

import math
import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli import options
from pulsegate.cli.outputs import OutputKind, check_output
from pulsegate.core.errors import PulsegateError

if TYPE_CHECKING:
    from pulsegate.readers.options import ReadOptions


def _parse_alerts(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, int]:
    pairs = [text.rpartition(":") for text in texts]
    for text, (state, _, seconds) in zip(texts, pairs, strict=True):
        if not (state and seconds.isdecimal()):
            raise click.ClickException(f"--alert {text}: expected STATE:SECONDS, such as stress:120")
    thresholds_s = {state: int(seconds) for state, _, seconds in pairs}
    if len(thresholds_s) < len(texts):
        raise click.ClickException(f"--alert {' '.join(texts)}: a state is named twice")
    return thresholds_s


def _wait_for_interrupt(link: str) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # so that the reader of a pipe sees its end
    click.echo(f"The replay has ended. The page stays at {link} until Ctrl-C.", err=True)
    while True:
        time.sleep(3600)


@click.command("live")
@click.argument("source")
@options.model
@options.backend
@options.rest
@options.personalize
@options.step
@click.option("--speed", type=float, metavar="X", help="Replay at X times real time; inf is at once.  [default: 1]")
@click.option(
    "--baud", type=click.IntRange(1), default=115_200, show_default=True, metavar="N", help="A serial port's baud rate."
)
@click.option(
    "--alert",
    "thresholds_s",
    multiple=True,
    metavar="STATE:SECONDS",
    callback=_parse_alerts,
    help="Raise an alert when a state has lasted this long, such as stress:120.",
)
@click.option("--json", "as_json", is_flag=True, help="Write rows and alerts as JSON Lines.")
@options.output
@options.overwrite
@click.option("--no-page", is_flag=True, help="Serve no page.")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where the page listens. Beyond loopback, its link holds a secret token.",
)
@click.option("--port", type=click.IntRange(0, 65_535), metavar="N", help="The page's port.  [default: 8765, if free]")
@options.add_read_options
def run_live(
    source: str,
    model: str,
    backend: str | None,
    rest: options.Rest | None,
    personalize: str | None,
    step_s: int,
    speed: float | None,
    baud: int,
    thresholds_s: dict[str, int],
    as_json: bool,
    output: Path | None,
    overwrite: bool,
    no_page: bool,
    host: str,
    port: int | None,
    read_options: ReadOptions,
) -> None:
    """Write rows as the samples arrive, and show them on a page.

    SOURCE is a recording to replay, `demo` for a synthetic one, `-` for lines of CSV on standard input, a serial
    port such as /dev/ttyACM0, or `lsl` or `lsl:NAME` for Lab Streaming Layer.
    """
    from pulsegate.live.alerts import AlertTracker
    from pulsegate.live.monitor import Monitor
    from pulsegate.live.page_state import PageState
    from pulsegate.live.replay import Replay
    from pulsegate.live.server import serve_page
    from pulsegate.live.sources import is_stream, open_stream
    from pulsegate.models.model import load_model
    from pulsegate.prediction import Predictor, check_recording, list_row_columns, read_reference
    from pulsegate.web.source import read_recording
    from pulsegate.writers.logs import CsvLog, JsonLog, open_log

    if speed is not None and (is_stream(source) or math.isnan(speed) or speed < 0.001):
        raise PulsegateError(f"--speed {speed:g}: expected a number from 0.001 up, and a recording as SOURCE")
    check_output(output, OutputKind.LOG, overwrite, [source, model, personalize])
    loaded_model = load_model(model)
    alerts = AlertTracker(thresholds_s, loaded_model.classes, step_s)
    # Ctrl-C is the normal way to end a stream.
    with suppress(KeyboardInterrupt), ExitStack() as page_stack, ExitStack() as stack:
        predictor = Predictor(loaded_model, stack.enter_context(loaded_model.classifier.open(backend)), not no_page)
        recording, period = (None, None) if is_stream(source) else read_recording(source, rest, read_options)
        if personalize:
            predictor.set_reference([read_reference(personalize, recording, read_options)])
        if recording:
            check_recording(loaded_model, recording)
            monitor = Monitor(Replay(recording, speed or 1), predictor, alerts, step_s)
            if period:
                monitor.rest.apply_rest(recording, period)
        elif isinstance(rest, str):
            raise PulsegateError(f"--rest {rest}: a stream has no labels; give START:END, or use the page's button")
        else:
            monitor = Monitor(stack.enter_context(open_stream(source, baud, read_options)), predictor, alerts, step_s)
            if rest:
                monitor.rest.plan_rest(rest)
        link = None if no_page else page_stack.enter_context(serve_page(PageState(monitor, model), host, port))
        file = stack.enter_context(open_log(output))
        if link:
            click.echo(f"The live page is at {link}", err=True)
        monitor.run(JsonLog(file) if as_json else CsvLog(file, list_row_columns(loaded_model, rest is not None)))
        if link and not is_stream(source) and sys.stderr.isatty():
            stack.close()  # releases the backend and completes the log
            _wait_for_interrupt(link)

"""`pulsegate demo`."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli import options
from pulsegate.cli.outputs import OutputKind, check_output
from pulsegate.core.errors import sanitize_text
from pulsegate.core.files import write_atomically

if TYPE_CHECKING:
    from pulsegate.readers.options import ReadOptions
    from pulsegate.writers.rows import Row

_BARS = " ▁▂▃▄▅▆▇█"
_COLORS = {"neutral": "blue", "stress": "red", "amusement": "yellow", "meditation": "green", "unknown": "bright_black"}
_OTHER_COLOR = "cyan"
_MARGIN_COLUMNS = 12 + 9  # for a state's name on the left, and its minutes on the right
_TICK_COLUMNS = 12


@click.command("demo")
@click.argument("recording", required=False, type=click.Path(path_type=Path))
@options.model
@options.backend
@options.personalize
@click.option(
    "--write",
    "directory",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Draw nothing, and write the walkthroughs' synthetic inputs here.",
)
@options.overwrite
@options.add_read_options
def run_demo(
    recording: Path | None,
    model: str,
    backend: str | None,
    personalize: str | None,
    directory: Path | None,
    overwrite: bool,
    read_options: ReadOptions,
) -> None:
    """Draw the states of a recording, or of a synthetic one."""
    from pulsegate.models.model import load_model
    from pulsegate.prediction import get_front_end, predict
    from pulsegate.readers import read
    from pulsegate.signals.windows import REST_S, STEP_S
    from pulsegate.synthetic import synthetic_recording

    if directory and recording:
        raise click.UsageError("--write generates its own recordings, so it takes no RECORDING")
    if directory:
        _write_inputs(directory, overwrite)
        return
    loaded_model, rest = load_model(model), None
    if recording is None:
        signals, spans = synthetic_recording()
        schedule = ", ".join(f"{span.label} until {span.end_s / 60:g} min" for span in spans)
        title = f"A synthetic recording: it is generated, and no person's data. It imitates\n{schedule}."
        if get_front_end(loaded_model).uses_rest and not personalize:
            rest, title = (0.0, REST_S), f"{title}\nIts first {REST_S / 60:g} minutes serve as the rest."
    else:
        signals, title = read(recording, read_options), sanitize_text(str(recording))
    rows = predict(signals, loaded_model, backend, rest, personalize=personalize, read_options=read_options)
    click.echo(f"{title}\n\nThe probability of each state in {len(rows)} windows of 30 s, from the model {model}:\n")
    for line in _format_timeline(rows, loaded_model.classes, STEP_S):
        click.echo(line)
    click.echo("\nFor the rows as CSV: pulsegate predict RECORDING. This is not a medical device.")


def _write_inputs(directory: Path, overwrite: bool) -> None:
    from pulsegate.demo_inputs import DESCRIPTION, generate_demo_inputs

    contents = {directory / name: content for name, content in generate_demo_inputs().items()}
    # An unchanged file from an earlier run stays as it is. All others are checked before any is written.
    pending = [path for path, content in contents.items() if not (path.is_file() and path.read_bytes() == content)]
    for path in filter(Path.exists, pending):
        check_output(path, OutputKind.DEMO_INPUT, overwrite)
    for parent in {path.parent for path in pending}:
        parent.mkdir(parents=True, exist_ok=True)
    for path in pending:
        with write_atomically(path, "wb") as file:
            file.write(contents[path])
    click.echo(f"Wrote synthetic inputs to {sanitize_text(str(directory))}:\n{DESCRIPTION}")


def _format_timeline(rows: Sequence[Row], classes: Sequence[str], step_s: int) -> list[str]:
    """A line of bars for each state, with the time spent in it, above an axis in minutes."""
    column_count = max(shutil.get_terminal_size((100, 24)).columns - _MARGIN_COLUMNS, _TICK_COLUMNS)
    rows_per_column = -(-len(rows) // column_count)
    groups = [rows[start : start + rows_per_column] for start in range(0, len(rows), rows_per_column)]
    counts = Counter(row["state"] for row in rows)
    lines = []
    for state in [*classes, *sorted(counts.keys() - set(classes))]:
        probabilities = (sum(_get_probability(row, state) for row in group) / len(group) for group in groups)
        bars = "".join(_BARS[round(probability * (len(_BARS) - 1))] for probability in probabilities)
        colored = click.style(bars, fg=_COLORS.get(state, _OTHER_COLOR))
        lines.append(f"{sanitize_text(state)[:10]:>10} │{colored} {counts[state] * step_s / 60:4.0f} min")
    ticks = [f"{group[0]['start_s'] / 60:.0f}".ljust(_TICK_COLUMNS) for group in groups[::_TICK_COLUMNS]]
    axis = ("┬".ljust(_TICK_COLUMNS, "─") * len(ticks))[: len(groups)]
    return [*lines, f"{'':>10} └{axis}", f"{'minutes':>10}  {''.join(ticks).rstrip()}"]


def _get_probability(row: Row, state: str) -> float:
    """A class's probability. `unknown` has none, and counts as 0 or 1."""
    return row.get(f"p_{state}", row["state"] == state) or 0

"""Write the rows of several recordings as one table, without replacing a complete table by a partial one."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import click

from pulsegate.cli.outputs import protect_complete_outputs
from pulsegate.core.errors import PulsegateError, issue_warning, sanitize_text
from pulsegate.core.files import is_standard_output
from pulsegate.core.progress import track_progress
from pulsegate.writers.rows import Row
from pulsegate.writers.table_files import open_table


def write_recording_rows(
    compute_rows: Callable[[Path], list[Row]],
    recordings: Sequence[Path],
    columns: Sequence[str],
    output: Path | None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> None:
    """Write `compute_rows(path)` for each recording, with a `recording` column if there are several.

    A recording that fails is reported, the others are finished, and the exit status is 1. `compute_rows` may be sent
    to worker processes, so it must be picklable.
    """
    from pulsegate.core.parallel import Workers

    # A cluster's workers have their own working directory.
    arguments = ((compute_rows, path.absolute() if scheduler else path) for path in recordings)
    prints_rows = (output is None or is_standard_output(output)) and sys.stdout.isatty()  # a bar would garble them
    with (
        closing(Workers(min(jobs, len(recordings)), scheduler).map(_compute_rows_or_error, arguments)) as outcomes,
        track_progress(outcomes, 0 if prints_rows else len(recordings), "Recordings") as results,
    ):
        is_complete = _write_results(recordings, results, ["recording"] * (len(recordings) > 1) + [*columns], output)
    if not is_complete:
        raise click.exceptions.Exit(1)


def _compute_rows_or_error(compute_rows: Callable[[Path], list[Row]], path: Path) -> list[Row] | PulsegateError:
    try:
        return compute_rows(path)
    except PulsegateError as error:
        return PulsegateError(str(error))  # without the traceback, which would keep the recording in memory


def _write_results(
    recordings: Sequence[Path], results: Iterable[list[Row] | PulsegateError], columns: list[str], output: Path | None
) -> bool:
    """Write each recording's rows or report its error. Return whether every recording succeeded."""
    writer, has_failures, row_warnings = None, False, []
    with protect_complete_outputs() as choose_destination:
        table = open_table(output, columns, lambda path: choose_destination(path, has_failures))
        # Warnings concern rows, so they are deferred until those are written, and dropped for a recording that fails.
        with warnings.catch_warnings(record=True) as caught, ExitStack() as stack:
            for path, rows in zip(recordings, results, strict=True):
                if isinstance(rows, PulsegateError):
                    click.ClickException(sanitize_text(str(rows))).show()
                    has_failures = True
                else:
                    # Opened at the first success, so that a run without rows writes no file.
                    writer = writer or stack.enter_context(table)
                    name = sanitize_text(str(path))
                    writer.write(row | {"recording": name} for row in rows)
                    row_warnings += caught
                caught.clear()
        for warning in row_warnings:
            issue_warning(str(warning.message))
    return not has_failures

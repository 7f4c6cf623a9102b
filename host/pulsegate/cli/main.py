"""The `pulsegate` command. Its subcommands come from entry points, and each is imported only when it is needed."""

import errno
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from pulsegate.core.allocator import raise_mmap_threshold
from pulsegate.core.errors import PulsegateError, PulsegateWarning, sanitize_text
from pulsegate.core.plugins import get_entry_points


def _show_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
    click.echo(f"Warning: {sanitize_text(str(message))}", err=True)


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Raise SystemExit on SIGTERM and SIGHUP, so that temporary files are removed and worker processes stopped."""
    # A signal that is already ignored stays so, as nohup requires. Only the main thread may set handlers.
    is_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP") and is_main_thread and signal.getsignal(number) == signal.SIG_DFL
    ]

    def raise_exit(received_number: int, frame: object) -> None:
        while numbers:  # a repeated signal must not interrupt the cleanup, which lasts until the process exits
            signal.signal(numbers.pop(), signal.SIG_IGN)
        raise SystemExit(128 + received_number)

    for number in numbers:
        signal.signal(number, raise_exit)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


class CommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(get_entry_points("commands"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        entry = get_entry_points("commands").get(cmd_name)
        return None if entry is None else entry.load()

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where errors become a line on standard error and a non-zero exit."""
        try:
            with _exit_on_termination(), warnings.catch_warnings():
                warnings.simplefilter("always", PulsegateWarning)
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except PulsegateError as error:
            raise click.ClickException(sanitize_text(str(error))) from error
        except MemoryError as error:
            raise click.ClickException("out of memory") from error
        except OSError as error:
            if error.errno == errno.EPIPE:  # click exits silently on a broken pipe
                raise
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(sanitize_text(message)) from error


@click.group(cls=CommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="pulsegate")
def main() -> None:
    """Stress and affect from a wristband's pulse and skin conductance."""
    # Our matrices are small, so starting a thread for each core costs more than it gains.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    raise_mmap_threshold()

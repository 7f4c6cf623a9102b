"""The errors and warnings that users see."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class PulsegateError(Exception):
    """A problem that the user can act on. Its message is one line that names the cause."""


class PulsegateWarning(UserWarning):
    """A caveat about a result. The command line prints it as one line."""


def sanitize_text(text: str) -> str:
    """Replace line breaks and terminal control codes with spaces, so that text from a file is safe to print."""
    return "".join(character if character.isprintable() else " " for character in text)


def issue_warning(message: str) -> None:
    warnings.warn(message, PulsegateWarning, stacklevel=3)


@contextmanager
def wrap_errors(source: str, problem: str = "cannot be read") -> Iterator[None]:
    """Wrap the parsing of a file, so that any exception becomes a one-line error that starts with the file's name.

    Parsers raise nearly any type of exception on damaged input, and none documents which.
    """
    try:
        yield
    except PulsegateError as error:
        if str(error).startswith(source):
            raise
        raise PulsegateError(f"{source}: {error}") from error
    except UnicodeDecodeError as error:
        raise PulsegateError(f"{source}: {problem}: the content is not UTF-8 text") from error
    except MemoryError as error:
        raise PulsegateError(f"{source}: {problem}: out of memory") from error
    except Exception as error:
        detail = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise PulsegateError(f"{source}: {problem} ({' '.join(detail.split())[:160]})") from error

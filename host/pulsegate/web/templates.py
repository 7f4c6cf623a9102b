"""Load a page's templates, scripts and style sheets from its own directory, or else from the shared one."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

_SHARED_DIRECTORY = Path(__file__).parent / "static"
_SURROGATE = re.compile("[\ud800-\udfff]")  # how Python represents the bytes of a file name that are not UTF-8


@cache
def _create_environment(directory: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([directory, _SHARED_DIRECTORY]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["split_words"] = re.compile(r"(?<=[_.+-])").split
    return environment


def read_asset(directory: Path, name: str) -> str:
    path = directory / name
    return (path if path.exists() else _SHARED_DIRECTORY / name).read_text(encoding="utf-8")


def render_template(directory: Path, name: str, /, **context: Any) -> str:
    """Return HTML that can be encoded as UTF-8. Every value in `context` is escaped."""
    return _SURROGATE.sub("\ufffd", _create_environment(directory).get_template(name).render(context))

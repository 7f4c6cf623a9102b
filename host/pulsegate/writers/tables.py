"""Format text tables with aligned columns."""

from collections.abc import Iterable, Sequence

from pulsegate.core.errors import sanitize_text

_MIN_MARKDOWN_WIDTH = 3


def format_table(rows: Sequence[Sequence[str]], text_column_count: int = 1, markdown: bool = False) -> str:
    """Align the first `text_column_count` columns to the left and the others to the right.

    A header, if any, is the first row; `markdown` requires one. Control characters in cells become spaces.
    """
    min_width = _MIN_MARKDOWN_WIDTH if markdown else 0
    widths = [max(min_width, *map(len, column)) for column in zip(*rows, strict=True)]
    if markdown:
        rule = [
            "-" * width if index < text_column_count else ":".rjust(width, "-") for index, width in enumerate(widths)
        ]
        rows = [rows[0], rule, *rows[1:]]
    lines = []
    for row in rows:
        cells = [
            cell.ljust(width) if index < text_column_count else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append(f"| {' | '.join(cells)} |" if markdown else "  ".join(cells).rstrip())
    return "\n".join(map(sanitize_text, lines))


def format_fields(fields: Iterable[tuple[str, str]]) -> str:
    """A line for each name and value. Fields with an empty value are omitted."""
    return format_table([(name, value) for name, value in fields if value], text_column_count=2)

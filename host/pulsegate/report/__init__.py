"""One self-contained HTML file that shows a recording and its states."""

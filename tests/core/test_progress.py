import sys

import pytest

from pulsegate.core.progress import track_progress


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with track_progress(iter("abc"), 3, "Subjects") as items:
        assert list(items) == ["a", "b", "c"]
    output = capsys.readouterr()
    assert output.out == ""
    assert "3/3" in output.err if is_terminal else output.err == ""

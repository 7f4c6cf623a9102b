import os
import signal
import subprocess
import sys

from pulsegate.core.files import write_atomically


def test_a_kill_while_writing_leaves_the_earlier_file_whole(tmp_path):
    (tmp_path / "out").write_text("earlier")
    script = (
        "import os; from pulsegate.core.files import write_atomically\n"
        "with write_atomically('out') as file:\n"
        "    file.write('half'); file.flush(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == -signal.SIGKILL
    assert (tmp_path / "out").read_text() == "earlier"


def test_writing_keeps_a_link_and_a_private_files_mode(tmp_path):
    (tmp_path / "private").touch(mode=0o600)
    (tmp_path / "link").symlink_to("private")
    with write_atomically(tmp_path / "link") as file:
        file.write("new")
    assert (tmp_path / "private").read_text() == "new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with write_atomically(tmp_path / "pipe", "wb") as file:
        file.write(b"rows")
    assert os.read(reader, 10) == b"rows"
    os.close(reader)

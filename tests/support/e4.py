"""Write a recording as an Empatica E4 exports it."""

import zipfile
from pathlib import Path

_FORMATS = {"bvp": "%.2f", "eda": "%.6f", "temp": "%.2f", "acc": "%d,%d,%d"}


def format_e4_files(recording):
    """The export's text by file name."""
    files = {}
    for name, signal in recording.signals.items():
        columns, scale = (3, 64) if name == "acc" else (1, 1)
        header = [recording.start_unix_s + signal.start_s, signal.rate_hz]
        lines = "".join(", ".join([f"{value:.6f}"] * columns) + "\n" for value in header)
        samples = (f"{_FORMATS[name]}\n" * len(signal.values)) % tuple((signal.values * scale).ravel().tolist())
        files[f"{name.upper()}.csv"] = lines + samples
    files["tags.csv"] = "".join(f"{recording.start_unix_s + tag:.2f}\n" for tag in recording.tags_s)
    return files


def write_files(files, path):
    """Write text or bytes by file name into a directory, or into a zip if the path ends in .zip."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in contents.items():
                archive.writestr(name, content)
    else:
        for name, content in contents.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    return path


def write_e4(recording, path):
    return write_files(format_e4_files(recording), path)

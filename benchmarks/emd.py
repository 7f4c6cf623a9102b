"""pulsegate.emd against PyEMD and pyemd-rs: two IMFs and a residual of real 30 s pulse windows, on one thread."""

from timing import get_data_directory, print_table, time_runners

# isort: split
import numpy as np
import pyemd_rs
from PyEMD import EMD
from scipy.stats import pearsonr

import pulsegate
from pulsegate.signals.decomposition import IMFS, SIFTS
from pulsegate.signals.windows import WINDOW_S, get_window_ends

WINDOWS_PER_SUBJECT = 12


def load_windows() -> np.ndarray:
    """Normalized windows, evenly spread over each WESAD subject's recording."""
    windows = []
    for path in sorted((get_data_directory() / "wesad").glob("*/*.zip")):
        recording = pulsegate.read(path)
        ends_s = get_window_ends(recording.duration_s)
        selected_ends_s = ends_s[np.linspace(0, len(ends_s) - 1, WINDOWS_PER_SUBJECT + 2, dtype=int)[1:-1]]
        windows.append(recording.signals["bvp"].windows(selected_ends_s, WINDOW_S))
    pulse = np.concatenate(windows)
    return (pulse - pulse.mean(axis=1, keepdims=True)) / pulse.std(axis=1, keepdims=True)


def correlate_interiors(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    margin = actual.shape[1] // 10
    return pearsonr(actual[:, margin:-margin], expected[:, margin:-margin], axis=1).statistic


def main() -> None:
    windows = load_windows()
    doubles = windows.astype(np.float64)  # what the peers work in
    default, fixed = EMD(), EMD(FIXE=SIFTS)
    batch, single = "pulsegate, all windows at once", "pulsegate, one window at a time"
    seconds = time_runners(
        {
            batch: lambda: pulsegate.emd(windows),
            single: lambda: [pulsegate.emd(window) for window in windows],
            "pyemd-rs, defaults": lambda: [pyemd_rs.emd(window, max_imf=IMFS) for window in doubles],
            "PyEMD, defaults": lambda: [default.emd(window, max_imf=IMFS) for window in doubles],
            f"PyEMD, {SIFTS} sifts": lambda: [fixed.emd(window, max_imf=IMFS) for window in doubles],
        }
    )
    print(f"EMD of {len(windows)} windows of {windows.shape[1]} samples; processor time, best of 3\n")
    print_table(
        ("", "ms a window", "relative to the batch", "relative to one window"),
        [
            (name, f"{1e3 * time / len(windows):.3f}", f"{time / seconds[batch]:.1f}", f"{time / seconds[single]:.1f}")
            for name, time in seconds.items()
        ],
    )
    expected = np.array([fixed.emd(window, max_imf=IMFS).T for window in doubles])
    medians = np.median(correlate_interiors(pulsegate.emd(windows), expected), axis=0)
    print(
        f"agreement with PyEMD at {SIFTS} sifts, median correlation of each part on the inner 80%: {medians.round(6)}"
    )


if __name__ == "__main__":
    main()

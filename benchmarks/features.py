"""BVP and EDA features against NeuroKit2's on real wrist recordings: their speed, and how well they agree."""

from timing import get_data_directory, print_table, time_runners

# isort: split
import warnings
from pathlib import Path

import neurokit2 as nk
import numpy as np

import pulsegate
from pulsegate.features.eda import MIN_SCR_US, analyze_eda
from pulsegate.features.heart import measure_heart
from pulsegate.readers.label_sheets import read_labels
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import WINDOW_S, get_window_ends

FEATURES = ("heart rate (bpm)", "RMSSD (ms)", "skin conductance level (µS)", "responses a minute")
BVP_HZ, EDA_HZ = 64, 4
TIMED_S, COMPARED_S = 900, 600  # NeuroKit2's time grows with the square of a recording's length
MIN_COVERAGE = 0.96  # NeuroKit2 keeps distorted beats, so only windows without any are comparable


def measure_with_pulsegate(recording: Recording, ends_s: np.ndarray) -> np.ndarray:
    heart, skin = measure_heart(recording, ends_s, WINDOW_S), analyze_eda(recording.signals["eda"])
    level_us = skin.select_samples(ends_s).compute_mean(skin.smooth_us)
    return np.column_stack([heart["heart_rate_bpm"], heart["rmssd_ms"], level_us, skin.compute_scr_rate(ends_s)])


def measure_with_neurokit_pipeline(recording: Recording, ends_s: np.ndarray) -> np.ndarray:
    """The documented usage: process each window, then take its measures."""
    rows = []
    for bvp, eda in zip(*(recording.signals[name].windows(ends_s, WINDOW_S) for name in ("bvp", "eda")), strict=True):
        pulse, beats = nk.ppg_process(bvp, BVP_HZ)
        skin, _ = nk.eda_process(eda, EDA_HZ)
        responses = (skin["SCR_Amplitude"] >= MIN_SCR_US).sum() * 60 / WINDOW_S
        variability_ms = nk.hrv_time(beats["PPG_Peaks"], BVP_HZ)["HRV_RMSSD"].iloc[0]
        rows.append([pulse["PPG_Rate"].mean(), variability_ms, skin["EDA_Tonic"].mean(), responses])
    return np.array(rows)


def measure_with_neurokit_steps(recording: Recording, ends_s: np.ndarray) -> np.ndarray:
    """The fastest usage: only the steps that are needed, once for the whole recording. This one looks ahead."""
    bvp, eda = recording.signals["bvp"], recording.signals["eda"]
    # A wrist pulse often has two crests, and alternating between them triples RMSSD. So the upstroke is timed.
    slopes = np.gradient(nk.ppg_clean(bvp.values, BVP_HZ))
    beats_s = bvp.start_s + nk.ppg_findpeaks(slopes, BVP_HZ)["PPG_Peaks"] / BVP_HZ
    # eda_clean does nothing at 4 Hz, and noise would count as responses.
    parts = nk.eda_phasic(nk.signal_filter(eda.values, EDA_HZ, highcut=0.6), EDA_HZ)
    _, peaks = nk.eda_peaks(parts["EDA_Phasic"].to_numpy(), EDA_HZ, amplitude_min=0)
    peaks_s = eda.start_s + peaks["SCR_Peaks"][peaks["SCR_Amplitude"] >= MIN_SCR_US] / EDA_HZ
    tonic, rows = parts["EDA_Tonic"].to_numpy(), []
    for end_s in ends_s:
        intervals_s = np.diff(beats_s[slice(*np.searchsorted(beats_s, [end_s - WINDOW_S, end_s]))])
        responses = np.ptp(np.searchsorted(peaks_s, [end_s - WINDOW_S, end_s])) * 60 / WINDOW_S
        level = tonic[eda.find_index(end_s - WINDOW_S) : eda.find_index(end_s)].mean()
        rows.append([60 / intervals_s.mean(), 1e3 * np.sqrt(np.mean(np.diff(intervals_s) ** 2)), level, responses])
    return np.array(rows)


def compare_speed(recording: Recording) -> None:
    ends_s = get_window_ends(recording.duration_s, start_s=recording.signals["bvp"].start_s)
    seconds = time_runners(
        {
            "pulsegate": lambda: measure_with_pulsegate(recording, ends_s),
            "NeuroKit2, each window through its pipeline": lambda: measure_with_neurokit_pipeline(recording, ends_s),
            "NeuroKit2, the fewest steps, once for the recording": lambda: measure_with_neurokit_steps(
                recording, ends_s
            ),
        }
    )
    print(f"Four features of {len(ends_s)} windows; processor time, best of 3; NeuroKit2 {nk.__version__}\n")
    print_table(
        ("", "ms a window", "relative time"),
        [(name, f"{1e3 * s / len(ends_s):.3f}", f"{s / seconds['pulsegate']:.1f}") for name, s in seconds.items()],
    )


def compare_values(recordings: list[Recording]) -> None:
    tables = []
    for recording in recordings:
        ends_s = get_window_ends(recording.duration_s, start_s=recording.signals["bvp"].start_s)
        results = np.stack([measure_with_pulsegate(recording, ends_s), measure_with_neurokit_steps(recording, ends_s)])
        results[:, measure_heart(recording, ends_s, WINDOW_S)["beat_coverage"] < MIN_COVERAGE, :2] = np.nan
        tables.append(results)
    rows = []
    for name, pairs in zip(FEATURES, np.concatenate(tables, axis=1).transpose(2, 0, 1), strict=True):
        actual, expected = pairs[:, np.isfinite(pairs).all(axis=0)]
        summary = (
            np.median(actual),
            np.median(expected),
            np.median(abs(actual - expected)),
            np.corrcoef(actual, expected)[0, 1],
        )
        rows.append((name, str(len(actual)), *(f"{value:.3f}" for value in summary)))
    print(f"Agreement on {len(recordings)} WESAD subjects' baselines; pulse features on clean windows only\n")
    print_table(("", "windows", "pulsegate's median", "NeuroKit2's median", "median difference", "correlation"), rows)


def read_baseline(path: Path, seconds: int) -> Recording:
    recording = pulsegate.read(path)
    start_s = round(read_labels(path.with_name("labels.csv"), recording)[0].start_s)
    return recording.slice(start_s, start_s + seconds)


def main() -> None:
    warnings.simplefilter("ignore")  # NeuroKit2 warns at every window that 4 Hz is too slow for its filter
    paths = sorted((get_data_directory() / "wesad").glob("*/*.zip"))
    compare_speed(read_baseline(paths[0], TIMED_S))
    compare_values([read_baseline(path, COMPARED_S) for path in paths])


if __name__ == "__main__":
    main()

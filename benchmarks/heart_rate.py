"""Heart rate and RMSSD beside NeuroKit2's and HeartPy's, on the same 30 s windows, against an ECG or a chest strap."""

from timing import get_data_directory, print_table

# isort: split
import warnings
from collections.abc import Iterator
from contextlib import suppress

import heartpy
import neurokit2 as nk
import numpy as np
import pandas as pd
from annotated_ecgs import iterate_annotated_ecgs

import pulsegate
from pulsegate import Recording, Signal
from pulsegate.features.heart import measure_heart
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import WINDOW_S, get_window_ends

METHODS = ("pulsegate", "NeuroKit2", "HeartPy")
TOLERANCE_BPM = 3
MIN_REFERENCE_S = 20  # of a window that the reference's intervals must cover
MAX_STRAP_DEVIATION = 0.3  # from the window's median; beyond it the chest strap missed or invented a beat
ACTIVITIES = {
    "baseline": "sitting", "meditation": "sitting", "rest": "sitting", "screen": "sitting", "standing": "standing",
    "tsst": "speech, singing", "ssst": "speech, singing", "keyboard": "typing", "mobile": "typing",
    "walking": "walking", "jogging": "jogging, running", "running": "jogging, running",
}  # fmt: skip


def summarize_intervals(intervals_s: np.ndarray) -> tuple[float, float]:
    return 60 / np.nanmean(intervals_s), 1000 * np.sqrt(np.nanmean(np.diff(intervals_s) ** 2))


def detect_neurokit_peaks(samples: np.ndarray, rate_hz: float, source: str) -> np.ndarray:
    if source == "ecg":
        return nk.ecg_peaks(nk.ecg_clean(samples, rate_hz), rate_hz)[1]["ECG_R_Peaks"] / rate_hz
    return nk.ppg_findpeaks(nk.ppg_clean(samples, rate_hz), rate_hz)["PPG_Peaks"] / rate_hz


def measure_with_peers(signal: Signal, source: str, ends_s: np.ndarray) -> dict[str, np.ndarray]:
    """Each library's documented filter and default detector, on each window."""
    samples = pd.Series(signal.values, dtype=float).interpolate(limit_direction="both").to_numpy()
    rate_hz = signal.rate_hz
    if source == "ecg":
        filtered = heartpy.remove_baseline_wander(samples, rate_hz)
    else:
        filtered = heartpy.filter_signal(samples, [0.7, 3.5], rate_hz, order=3, filtertype="bandpass")
    results = {name: np.full((len(ends_s), 2), np.nan) for name in METHODS[1:]}
    for index, end_s in enumerate(ends_s):
        begin, end = max(signal.find_index(end_s - WINDOW_S), 0), signal.find_index(end_s)
        results["NeuroKit2"][index] = summarize_intervals(
            np.diff(detect_neurokit_peaks(samples[begin:end], rate_hz, source))
        )
        with suppress(heartpy.exceptions.BadSignalWarning):
            measures = heartpy.process(heartpy.scale_data(filtered[begin:end]), rate_hz)[1]
            results["HeartPy"][index] = np.ma.filled(measures["bpm"], np.nan), np.ma.filled(measures["rmssd"], np.nan)
    return results


def compare_recording(recording: Recording, source: str, times_s: np.ndarray, intervals_s: np.ndarray) -> pd.DataFrame:
    """Return each method's errors in the windows that the reference covers. `times_s` are the intervals' ends."""
    recording = resample_to_standard_rates(recording)
    ends_s, references = [], []
    for end_s in get_window_ends(recording.duration_s):
        window = intervals_s[(times_s > end_s - WINDOW_S) & (times_s <= end_s)]
        window = np.where(np.abs(window / np.nanmedian(window) - 1) < MAX_STRAP_DEVIATION, window, np.nan)
        if np.nansum(window) >= MIN_REFERENCE_S:
            ends_s.append(end_s)
            references.append(summarize_intervals(window))
    measures = measure_heart(recording, np.array(ends_s), WINDOW_S)
    results = measure_with_peers(recording.signals[source], source, np.array(ends_s))
    results["pulsegate"] = np.column_stack([measures["heart_rate_bpm"], measures["rmssd_ms"]])
    errors = {name: np.abs(values - references) for name, values in results.items()}
    columns = {name: values[:, 0] for name, values in errors.items()}
    return pd.DataFrame(
        {"end_s": ends_s} | columns | {f"{name} RMSSD": values[:, 1] for name, values in errors.items()}
    )


def iterate_comparisons() -> Iterator[pd.DataFrame]:
    data_directory = get_data_directory()
    for path in sorted((data_directory / "truth/welltory").glob("*.csv")):
        intervals_s = pd.read_csv(path)["rr_ms"].to_numpy() / 1000
        recording = pulsegate.read(data_directory / "welltory" / path.stem / "signals.csv.gz")
        yield compare_recording(recording, "bvp", intervals_s.cumsum(), intervals_s).assign(group="Phone camera")

    signals = pulsegate.read(data_directory / "bidmc_01_Signals.csv.gz").signals
    beats_s = detect_neurokit_peaks(signals["ecg"].values, signals["ecg"].rate_hz, "ecg")
    finger = Recording("bidmc", {"bvp": signals["bvp"]})
    yield compare_recording(finger, "bvp", beats_s[1:], np.diff(beats_s)).assign(group="Finger clip")

    for path in sorted((data_directory / "truth/galaxyppg").glob("*.csv")):
        times_s, intervals_ms = pd.read_csv(path).to_numpy().T
        directory = data_directory / "galaxyppg" / path.stem
        table = compare_recording(pulsegate.read(directory), "bvp", times_s, intervals_ms / 1000)
        for span in pd.read_csv(directory / "labels.csv").itertuples():
            is_inside = (table["end_s"] - WINDOW_S / 2).between(span.start_s, span.end_s, "left")
            yield table[is_inside].assign(group=f"Watch: {ACTIVITIES[span.phase.split('-')[0]]}")

    for recording, times_s, intervals_s in iterate_annotated_ecgs():
        yield compare_recording(recording, "ecg", times_s, intervals_s).assign(group="ECG")


def main() -> None:
    warnings.simplefilter("ignore")  # the libraries warn about every window with few beats
    table = pd.concat(iterate_comparisons())
    groups = [*table.groupby("group"), ("Watch: all", table[table["group"].str.startswith("Watch")])]
    rows = []
    for name, errors in groups:
        is_given = errors["pulsegate"].notna()
        cells = [f"{100 * (errors[method] <= TOLERANCE_BPM).mean():.1f}" for method in METHODS]
        cells += [f"{100 * is_given.mean():.1f}", *(f"{errors[method][is_given].mean():.2f}" for method in METHODS)]
        rows.append((name, str(len(errors)), *cells))
    print(
        f"Heart rate; NeuroKit2 {nk.__version__}. The mean error is over the windows in which pulsegate gives a rate\n"
    )
    headings = [*(f"{method}, % right" for method in METHODS), "% given", *(f"{method}, error" for method in METHODS)]
    print_table(("", "windows", *headings), rows)
    rows = []
    for name, errors in groups:
        given = errors[errors["pulsegate RMSSD"].notna()]
        rows.append((name, str(len(given)), *(f"{given[f'{method} RMSSD'].mean():.1f}" for method in METHODS)))
    print_table(("Mean error of RMSSD, ms", "windows", *METHODS), rows)


if __name__ == "__main__":
    main()

"""Each of `measure`'s columns against a reference, beside NeuroKit2's on the same windows, and the speed of both."""

from timing import get_data_directory, print_table, time_runners

# isort: split
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile

import neurokit2 as nk
import numpy as np
import pandas as pd
from annotated_ecgs import iterate_annotated_ecgs
from scipy import interpolate, signal

import pulsegate
from pulsegate import Recording, Signal
from pulsegate.features.eda import MIN_SCR_US
from pulsegate.features.hrv import HIGH_BAND_HZ, LOW_BAND_HZ
from pulsegate.features.measures import MEASURES

WINDOW_S = 120
MIN_REFERENCE_COVERAGE = 0.9
MAX_STRAP_DEVIATION = 0.3  # from the window's median; beyond it the chest strap missed or invented a beat
GENERATED_COUNT = 40
TIMED_RECORDINGS = ("wesad/S14", "stress-predict/S25", "campanella/s20", "cycling/S15.zip")

Values = dict[str, float]
Comparison = tuple[str, Recording, dict[int, Values]]  # the reference's name, and its values by each window's end


def summarize_intervals(times_s: np.ndarray, intervals_s: np.ndarray) -> Values:
    """The textbook measures. Band powers come from SciPy's periodogram of a cubic spline through the intervals."""
    intervals_ms, is_valid = 1000 * intervals_s, np.isfinite(intervals_s)
    differences_ms = np.diff(intervals_ms)[is_valid[1:] & is_valid[:-1]]
    spline = interpolate.CubicSpline(times_s[is_valid], intervals_ms[is_valid])
    tachogram_ms = spline(np.arange(spline.x[0], spline.x[-1], 0.25))
    frequencies_hz, density = signal.periodogram(tachogram_ms, 4, ("tukey", 0.1), 4096, "linear")
    lf_ms2, hf_ms2 = (
        density[(frequencies_hz >= low) & (frequencies_hz < high)].sum() * frequencies_hz[1]
        for low, high in (LOW_BAND_HZ, HIGH_BAND_HZ)
    )
    return {
        "heart_rate_bpm": 60_000 / np.nanmean(intervals_ms),
        "rmssd_ms": np.sqrt(np.mean(differences_ms**2)),
        "sdnn_ms": np.nanstd(intervals_ms, ddof=1),
        "pnn50_percent": 100 * np.mean(np.abs(differences_ms) > 50),
        "lf_ms2": lf_ms2,
        "hf_ms2": hf_ms2,
        "lf_hf_ratio": lf_ms2 / hf_ms2,
    }


def summarize_reference_beats(times_s: np.ndarray, intervals_s: np.ndarray, duration_s: float) -> dict[int, Values]:
    references = {}
    for end_s in range(WINDOW_S, int(duration_s) + 1, WINDOW_S):
        is_inside = (times_s > end_s - WINDOW_S) & (times_s <= end_s)
        window_s = intervals_s[is_inside]
        window_s = np.where(np.abs(window_s / np.nanmedian(window_s) - 1) < MAX_STRAP_DEVIATION, window_s, np.nan)
        if np.nansum(window_s) >= MIN_REFERENCE_COVERAGE * WINDOW_S:
            # A strap's timestamps are those of its packets, so the beats' times come from the intervals.
            references[end_s] = summarize_intervals(np.nancumsum(intervals_s[is_inside]), window_s)
    return references


def generate_comparison(seed: int) -> Comparison:
    """Three windows of a generated subject, whose breathing, responses, drift and movement are drawn at random."""
    rng, duration_s = np.random.default_rng(seed), 3 * WINDOW_S
    breath_hz, mean_s = rng.uniform(0.17, 0.36), rng.uniform(0.65, 1.0)
    depths_s, beats_s = rng.uniform(0.015, 0.05, 2), [-3.0]
    while beats_s[-1] < duration_s + 3:
        phases = 2 * np.pi * np.array([breath_hz, 0.09]) * beats_s[-1]
        beats_s.append(beats_s[-1] + mean_s + depths_s @ np.sin(phases) + rng.normal(0, 0.008))
    times_s = np.arange(64 * duration_s) / 64
    angles = 2 * np.pi * interpolate.CubicSpline(beats_s, np.arange(len(beats_s)))(times_s)
    bvp = (np.sin(angles) + 0.4 * np.sin(2 * angles)) * (1 + 0.1 * np.sin(2 * np.pi * breath_hz * times_s))

    onsets_s = np.cumsum(rng.uniform(9, 30, 40))
    amplitudes_us, rise_constant_s = rng.uniform(0.05, 0.5, len(onsets_s)), rng.uniform(0.6, 1.6)
    ages_s = np.maximum(times_s[::16, None] - onsets_s, 0)
    shapes = np.exp(-ages_s / 4) - np.exp(-ages_s / rise_constant_s)
    rise_s = np.log(4 / rise_constant_s) / (1 / rise_constant_s - 1 / 4)
    tonic_us = rng.uniform(2, 10) + rng.uniform(-0.2, 0.05) * times_s[::16] / 60
    eda_us = tonic_us + shapes @ amplitudes_us / shapes.max()

    temperature_c, sway_g = rng.uniform(30, 35), rng.uniform(0.01, 0.2)
    acc_g = np.outer(1 + rng.normal(0, sway_g, 32 * duration_s), [0.6, 0, 0.8])
    signals = {
        "bvp": Signal(bvp + rng.normal(0, 0.02, len(bvp)), 64),
        "eda": Signal(eda_us + rng.normal(0, 0.001, len(eda_us)), 4),
        "temp": Signal(temperature_c + rng.normal(0, 0.02, len(eda_us)), 4),
        "acc": Signal(np.round(64 * acc_g) / 64, 32),
    }
    references = {}
    for end_s in range(WINDOW_S, duration_s + 1, WINDOW_S):
        samples = slice(4 * (end_s - WINDOW_S), 4 * end_s)
        is_inside = (onsets_s + rise_s >= end_s - WINDOW_S) & (onsets_s + rise_s < end_s)
        references[end_s] = {
            "respiration_per_min": 60 * breath_hz,
            "skin_level_us": eda_us[samples].mean(),
            "skin_slope_us_per_min": np.polyfit(times_s[::16][samples] / 60, eda_us[samples], 1)[0],
            "skin_responses_per_min": 60 * is_inside.sum() / WINDOW_S,
            "skin_response_amplitude_us": amplitudes_us[is_inside].mean(),
            "skin_response_rise_s": rise_s,
            "temperature_c": temperature_c,
            "activity_g": sway_g * np.sqrt(2 / np.pi),
        }
    return "generator", Recording("generated", signals), references


def iterate_comparisons() -> Iterator[Comparison]:
    data_directory = get_data_directory()
    for recording, times_s, intervals_s in iterate_annotated_ecgs():
        yield "ECG, annotated", recording, summarize_reference_beats(times_s, intervals_s, recording.duration_s)
    for path in sorted((data_directory / "truth/galaxyppg").glob("*.csv")):
        times_s, intervals_ms = pd.read_csv(path).to_numpy().T
        recording = pulsegate.read(data_directory / "galaxyppg" / path.stem)
        yield (
            "watch, chest strap",
            recording,
            summarize_reference_beats(times_s, intervals_ms / 1000, recording.duration_s),
        )
    signals = pulsegate.read(data_directory / "bidmc_01_Signals.csv.gz").signals
    resp = signals["resp"]
    breaths_s = nk.rsp_findpeaks(nk.rsp_clean(resp.values, resp.rate_hz), resp.rate_hz)["RSP_Peaks"] / resp.rate_hz
    references = {
        end_s: {
            "respiration_per_min": 60 / np.diff(breaths_s[(breaths_s > end_s - WINDOW_S) & (breaths_s < end_s)]).mean()
        }
        for end_s in range(WINDOW_S, int(resp.end_s) + 1, WINDOW_S)
    }
    yield "finger, breaths", Recording("bidmc", {"bvp": signals["bvp"]}), references
    yield from map(generate_comparison, range(GENERATED_COUNT))


def measure_with_neurokit(
    recording: Recording, ends_s: list[int], window_s: int, corrects_beats: bool = False
) -> pd.DataFrame:
    """Its leanest path: each signal is filtered and searched once, and NumPy does the time-domain arithmetic."""
    rows: dict[int, Values] = {end_s: {} for end_s in ends_s}
    source = recording.signals.get("ecg") or recording.signals["bvp"]
    samples, rate_hz = (
        pd.Series(source.values, dtype=float).interpolate(limit_direction="both").to_numpy(),
        source.rate_hz,
    )
    if "ecg" in recording.signals:
        peaks = nk.ecg_findpeaks(nk.ecg_clean(samples, rate_hz), rate_hz)["ECG_R_Peaks"]
    else:
        peaks = nk.ppg_findpeaks(nk.ppg_clean(samples, rate_hz), rate_hz)["PPG_Peaks"]
    if corrects_beats:
        peaks = np.unique(nk.signal_fixpeaks(peaks, rate_hz, method="Kubios")[1])
    heart_rates = nk.signal_rate(peaks, rate_hz, len(samples))
    breaths = nk.rsp_findpeaks(nk.ecg_rsp(heart_rates, rate_hz), rate_hz)["RSP_Peaks"]
    for end_s, row in rows.items():
        bounds = [source.find_index(end_s - window_s), source.find_index(end_s)]
        window_peaks = peaks[slice(*peaks.searchsorted(bounds))]
        intervals_ms = 1000 * np.diff(window_peaks) / rate_hz
        row["heart_rate_bpm"], row["sdnn_ms"] = 60_000 / intervals_ms.mean(), intervals_ms.std(ddof=1)
        row["rmssd_ms"] = np.sqrt(np.mean(np.diff(intervals_ms) ** 2))
        row["pnn50_percent"] = 100 * np.mean(np.abs(np.diff(intervals_ms)) > 50)
        row["respiration_per_min"] = 60 * rate_hz / np.diff(breaths[slice(*breaths.searchsorted(bounds))]).mean()
        if window_s >= 60:
            with suppress(ValueError, IndexError):
                powers = nk.hrv_frequency(window_peaks, rate_hz, normalize=False, interpolation_rate=4).iloc[0]
                row["lf_ms2"], row["hf_ms2"], row["lf_hf_ratio"] = powers[["HRV_LF", "HRV_HF", "HRV_LFHF"]]
    if eda := recording.signals.get("eda"):
        # eda_clean does nothing at 4 Hz, and noise would count as responses.
        smooth_us = nk.signal_filter(eda.values, 4, highcut=0.6)
        # Its default threshold is relative to the largest response, so the absolute one is applied afterward.
        scrs = pd.DataFrame(nk.eda_peaks(nk.eda_phasic(smooth_us, 4)["EDA_Phasic"].to_numpy(), 4, amplitude_min=0)[1])
        scr_table = scrs[scrs["SCR_Amplitude"] >= MIN_SCR_US][["SCR_Peaks", "SCR_Amplitude", "SCR_RiseTime"]].to_numpy()
        for end_s, row in rows.items():
            bounds = [eda.find_index(end_s - window_s), eda.find_index(end_s)]
            level_us, window_scrs = smooth_us[slice(*bounds)], scr_table[slice(*scr_table[:, 0].searchsorted(bounds))]
            row["skin_level_us"], row["skin_responses_per_min"] = level_us.mean(), 60 * len(window_scrs) / window_s
            row["skin_slope_us_per_min"] = np.polyfit(np.arange(len(level_us)) / 240, level_us, 1)[0]
            row["skin_response_amplitude_us"], row["skin_response_rise_s"] = window_scrs[:, 1:].mean(axis=0)
    return pd.DataFrame.from_dict(rows, orient="index").reindex(columns=MEASURES)


def iterate_neurokit_windows(recording: Recording, ends_s: list[int]) -> Iterator[pd.DataFrame]:
    """Its most accurate path: beats are corrected, and each window has its own thresholds, unaffected by others."""
    for end_s in ends_s:
        yield measure_with_neurokit(recording.slice(end_s - WINDOW_S - 10, end_s + 10), [end_s], WINDOW_S, True)


def format_agreement(errors: pd.Series) -> str:
    """Bland and Altman's bias, and the half-width of the 95% limits of agreement."""
    if errors.count() < 2:
        return "–"
    half_width = 1.96 * errors.std()
    decimals = int(np.clip(1 - np.floor(np.log10(half_width + 1e-9)), 0, 3))
    return f"{errors.mean():+.{decimals}f} ± {half_width:.{decimals}f}".replace("-", "−")


def compare_values() -> None:
    tables: dict[str, list[pd.DataFrame]] = {}
    for name, recording, references in iterate_comparisons():
        columns = {
            "reference": pd.DataFrame.from_dict(references, orient="index"),
            "pulsegate": pulsegate.measure_windows(recording, WINDOW_S, WINDOW_S).set_index("end_s"),
            "NeuroKit2": pd.concat(iterate_neurokit_windows(recording, list(references))),
        }
        tables.setdefault(name, []).append(pd.concat(columns, axis=1, join="inner"))
    rows = []
    for name, parts in tables.items():
        table = pd.concat(parts, ignore_index=True)
        for measure in table["reference"]:
            given = table[table["pulsegate", measure].notna()].xs(measure, axis=1, level=1)
            pairs = [("pulsegate", "reference"), ("NeuroKit2", "reference"), ("pulsegate", "NeuroKit2")]
            agreements = [format_agreement(given[first] - given[second]) for first, second in pairs]
            median = f"{float(f'{given["reference"].median():.3g}'):g}" if len(given) else "–"
            rows.append((f"`{measure}`", name, f"{len(given)}/{len(table)}", median, *agreements))
    print(f"Bias ± limits of agreement in {WINDOW_S} s windows with a value of ours; NeuroKit2 {nk.__version__}\n")
    headings = ("pulsegate − reference", "NeuroKit2 − reference", "pulsegate − NeuroKit2")
    print_table(("Measure", "Signal, reference", "Windows", "Median", *headings), rows)


def compare_coverages() -> None:
    """The error of a span's RMSSD by its beat coverage, from which the lowest usable coverage was chosen."""
    records = []
    for name, recording, references in takewhile(lambda item: item[0] != "finger, breaths", iterate_comparisons()):
        if name.startswith("watch"):
            beats = pulsegate.detect_beats(recording)
            for end_s, values in references.items():
                span = beats[beats["time_s"].between(end_s - WINDOW_S, end_s)]
                intervals_ms = span["interval_ms"].where(span["status"] == "ok")
                error_ms = np.sqrt((intervals_ms.diff() ** 2).mean()) - values["rmssd_ms"]
                records.append((intervals_ms.sum() / 1000 / WINDOW_S, abs(error_ms)))
    coverages, errors_ms = np.transpose(records)
    groups = pd.Series(errors_ms).groupby(pd.cut(coverages, [0, 0.2, 0.5, 0.8, 1]))
    rows = [(str(name), str(errors.count()), f"{errors.median():.1f}") for name, errors in groups]
    print_table(("Beat coverage of the watch", "Spans", "Median error of RMSSD, ms"), rows)


def compare_speed() -> None:
    """On whole recordings. Only a window of WINDOW_S has every measure, since LF needs that long."""
    rows = []
    for name in TIMED_RECORDINGS:
        recording, cells = pulsegate.read(get_data_directory() / name), []
        for window_s in (WINDOW_S, 30):
            ends_s = list(range(window_s, int(recording.duration_s) + 1, 15))
            runners = {
                "pulsegate": partial(pulsegate.measure_windows, recording, window_s),
                "NeuroKit2": partial(measure_with_neurokit, recording, ends_s, window_s),
            }
            own_ms, peer_ms = (1000 * seconds / len(ends_s) for seconds in time_runners(runners, rounds=5).values())
            cells.append(f"{own_ms:.2f}, {peer_ms:.1f}, {peer_ms / own_ms:.0f}x")
        rows.append((f"{name.partition('/')[0]}, {recording.duration_s / 60:.0f} minutes", *cells))
    print(f"Processor ms a window of pulsegate and of NeuroKit2 {nk.__version__}, best of 5, and their ratio\n")
    print_table(("", f"Every measure, {WINDOW_S} s", "Without LF and HF, 30 s"), rows)


def main() -> None:
    warnings.simplefilter("ignore")  # NeuroKit2 warns about every window with few beats
    compare_speed()
    compare_values()
    compare_coverages()


if __name__ == "__main__":
    main()

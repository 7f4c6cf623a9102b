"""The synthetic inputs of the walkthroughs, which `pulsegate demo --write` saves. No person's data is in them."""

import io
from dataclasses import replace

import numpy as np

from pulsegate.signals.recording import Recording
from pulsegate.synthetic import PHYSIOLOGY_BY_STATE, Physiology, generate_recording

DESCRIPTION = """\
  watch.csv     24 minutes: calm, stress from 8 to 14, calm, and off the wrist from 21
  study/        6 subjects at rest, then reading and doing arithmetic, with labels.csv
  gestures.npz  600 accelerometer windows of 3 gestures"""

_CALM = replace(PHYSIOLOGY_BY_STATE["neutral"], heart_bpm=66, scrs_per_minute=0.3)
_STRESS = PHYSIOLOGY_BY_STATE["stress"]
_RATE_HZ = 32  # of the rows, the pulse and the acceleration
_LIGHT_OFFSET, _LIGHT_GAIN = 200_000, -20  # raw light falls as the blood volume rises
_REMOVAL_S = 21 * 60

_SUBJECTS = ("ann", "ben", "cai", "dee", "eli", "fay")
_REST_S, _TASK_S = 330, 360

_GESTURE_COUNT, _GESTURE_STEPS = 600, 64


def generate_demo_inputs() -> dict[str, bytes]:
    """The content of each file, by its relative path. Every call gives the same bytes."""
    return {"watch.csv": _generate_watch_file(), **_generate_study_files(), "gestures.npz": _generate_gestures()}


def _generate_watch_file() -> bytes:
    recording = generate_recording([(480, _CALM), (360, _STRESS), (600, _CALM)], 1440, seed=2)
    random = np.random.default_rng(0)
    # Off the wrist, each sensor gives a constant and its own noise.
    for name, level, noise in (("bvp", 0, 0.3), ("eda", 0.005, 0.0005), ("acc", (0, 0, 1), 0.002)):
        signal = recording.signals[name]
        samples = signal.values[round(_REMOVAL_S * signal.rate_hz) :]
        samples[:] = random.normal(level, noise, samples.shape)
    return _format_export(recording)


def _generate_study_files() -> dict[str, bytes]:
    """The stressor is mild, and half of the subjects meet it first, so that the order does not reveal the label."""
    random, files, sheet = np.random.default_rng(0), {}, "subject,recording,start_s,end_s,label\n"
    for index, subject in enumerate(_SUBJECTS):
        calm = replace(_CALM, heart_bpm=random.uniform(60, 76), scl_us=random.uniform(0.5, 3))
        tasks = [
            ("reading", _TASK_S, _arouse_subject(calm, 0.1)),
            ("arithmetic", _TASK_S, _arouse_subject(calm, random.uniform(0.6, 1.2))),
        ]
        schedule, end_s = [("baseline", _REST_S, calm), *tasks[:: (-1) ** index]], 0
        for label, duration_s, _ in schedule:
            sheet += f"{subject},{subject}.csv,{end_s},{end_s + duration_s},{label}\n"
            end_s += duration_s
        recording = generate_recording([phase[1:] for phase in schedule], end_s, seed=10 + index)
        files[f"study/{subject}.csv"] = _format_export(recording)
    return files | {"study/labels.csv": sheet.encode()}


def _arouse_subject(calm: Physiology, strength: float) -> Physiology:
    return replace(
        calm,
        heart_bpm=calm.heart_bpm + 12 * strength,
        sinus_arrhythmia_bpm=calm.sinus_arrhythmia_bpm - strength,
        bvp_amplitude=calm.bvp_amplitude * (1 - 0.3 * strength),
        scl_us=calm.scl_us * (1 + 0.3 * strength),
        scrs_per_minute=calm.scrs_per_minute + 3 * strength,
    )


def _format_export(recording: Recording) -> bytes:
    """One CSV with Unix times in ms, as a watch's logging app writes it. The slower EDA leaves cells empty."""
    bvp, eda, acc = (recording.signals[name] for name in ("bvp", "eda", "acc"))
    light = _LIGHT_OFFSET + _LIGHT_GAIN * bvp.values[:: round(bvp.rate_hz / _RATE_HZ)]
    times_ms = 1000 * ((recording.start_unix_s or 0) + np.arange(len(light)) / _RATE_HZ)
    eda_cells = [""] * len(light)
    eda_cells[:: round(_RATE_HZ / eda.rate_hz)] = [f"{value:.4f}" for value in eda.values]
    rows = zip(times_ms.tolist(), light.tolist(), eda_cells, acc.values.tolist(), strict=True)
    lines = (f"{time:.0f},{green:.0f},{cell},{x:.3f},{y:.3f},{z:.3f}\n" for time, green, cell, (x, y, z) in rows)
    return ("timestamp,ppg_green,eda_us,acc_x,acc_y,acc_z\n" + "".join(lines)).encode()


def _generate_gestures() -> bytes:
    """`x` is (windows, steps, 3) in g, and `y` is 0 for a still arm, 1 for a swing and 2 for a shake."""
    random = np.random.default_rng(0)
    classes = random.integers(3, size=_GESTURE_COUNT)
    frequencies_hz = np.array([0, 1, 5])[classes] * random.uniform(0.8, 1.2, _GESTURE_COUNT)
    cycles = frequencies_hz[:, None] * np.arange(_GESTURE_STEPS) / _RATE_HZ + random.random((_GESTURE_COUNT, 1))
    directions = random.normal(size=(_GESTURE_COUNT, 1, 3))
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    windows = np.sin(2 * np.pi * cycles)[..., None] * directions * (classes > 0)[:, None, None]
    windows += random.normal(0, 0.1, windows.shape)
    content = io.BytesIO()
    np.savez(content, x=windows.round(3).astype(np.float32), y=classes)
    return content.getvalue()

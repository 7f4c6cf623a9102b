"""Timestamped lines give the rows of a file, and faults give `unknown` rows and then recovery."""

import contextlib
import itertools
import random
import tracemalloc
import warnings

import numpy as np
import pytest

from pulsegate import PulsegateError, PulsegateWarning, Recording, predict, read
from pulsegate.live import stream
from pulsegate.live.lines import MAX_LINE_BYTES, LineParser
from pulsegate.live.replay import Replay
from pulsegate.live.samples import Arrival, Column, Sample
from pulsegate.readers.options import ReadOptions
from pulsegate.synthetic import synthetic_recording
from support.live import clear_times, collect_rows, create_stream, format_lines, list_samples, list_unknown_ends

WHOLE = synthetic_recording(240)[0]
RECORDING = Recording("test", {name: WHOLE.signals[name] for name in ("bvp", "eda")})
SAMPLES = list_samples(RECORDING)
LINES = format_lines(SAMPLES)

pytestmark = pytest.mark.filterwarnings("error::pulsegate.PulsegateWarning")


@pytest.fixture(scope="module")
def expected():
    return predict(RECORDING, "siamese")


def assert_close(rows, expected):
    assert [(row["end_s"], row["quality"]) for row in rows] == [(row["end_s"], "ok") for row in expected]
    assert (
        np.mean([abs(row["p_neutral"] - other["p_neutral"]) for row, other in zip(rows, expected, strict=True)]) < 0.1
    )


@pytest.mark.parametrize(("model", "max_chunk_bytes"), [("siamese", 15), ("siamese", 10**7), ("default", 1000)])
@pytest.mark.slow
def test_lines_give_the_rows_of_predict_however_they_are_chunked(model, max_chunk_bytes):
    data, rng = format_lines(list_samples(WHOLE, WHOLE.signals)), random.Random(max_chunk_bytes)
    cuts = [0]
    while cuts[-1] < len(data):
        cuts.append(cuts[-1] + rng.randint(1, max_chunk_bytes))
    rows = collect_rows(create_stream(*(data[begin:end] for begin, end in itertools.pairwise(cuts))), model=model)
    assert rows == clear_times(predict(WHOLE, model))


def test_a_row_waits_for_no_sample_after_its_window():
    chunks = iter([format_lines(sample for sample in SAMPLES if sample[0] < 30), None])
    feed = stream.Stream(
        "test", (Arrival(0, LineParser(ReadOptions()).parse_chunk(next(chunks))) for _ in "ab"), ReadOptions(), False
    )
    assert feed.wait_until(30)
    assert next(chunks) is None  # the second arrival was never consumed


def format_table(header, ending="\n"):
    rows = itertools.groupby(SAMPLES, key=lambda sample: sample[0])
    cells = ((time_s, {name: value for _, name, value in group}) for time_s, group in rows)
    return header + ending + "".join(f"{t * 1000},{row['bvp']},{row.get('eda', '')}{ending}" for t, row in cells)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (format_table("time_ms,bvp,eda"), {}),
        (format_table("\ufeffTime (ms), PPG, GSR (µS)", "\r\n"), {}),
        (format_table("millis,green,eda", "\r"), {"columns": {"bvp": "green"}}),
        (
            format_lines((t * 1000, name.upper(), value) for t, name, value in SAMPLES).decode(),
            {"units": {"time": "ms"}},
        ),
        ("time_ms,signal,value\n" + format_lines((t * 1000, name, value) for t, name, value in SAMPLES).decode(), {}),
        (format_lines((t + 4321.5, name, value) for t, name, value in SAMPLES).decode().rstrip(), {}),
    ],
    ids=["table", "as saved", "named column", "unit option", "header of named lines", "running device"],
)
def test_forms_of_lines(expected, text, options):
    assert collect_rows(create_stream(text.encode(), **options)) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "to_timestamp",
    [lambda t: 1.7e9 + t, lambda t: (1.7e9 + t) * 1000, lambda t: np.datetime64(round((1.7e9 + t) * 1e6), "us")],
    ids=["s", "ms", "date"],
)
def test_unix_times_date_the_rows(expected, to_timestamp):
    rows = collect_rows(create_stream(format_lines((to_timestamp(t), name, value) for t, name, value in SAMPLES)))
    assert rows[0]["time"] == "2023-11-14T22:13:50Z"
    assert clear_times(rows) == expected


def simulate_cheap_sensor(rate_hz, jitter_s):
    """Skin resistance, and an inverted BVP on an offset, timestamped in whole milliseconds."""
    rng, samples = np.random.default_rng(1), []
    for name, label, hz in (("bvp", "ppg", rate_hz), ("eda", "gsr_kohm", 10)):
        signal, times_s = RECORDING.signals[name], np.arange(0.003, 240.2, 1 / hz)
        values = np.interp(times_s * signal.rate_hz, np.arange(len(signal.values)), signal.values)
        values = 100_000 - 10 * values if name == "bvp" else 1000 / values
        timestamps = np.sort(np.round(1000 * (times_s + rng.uniform(0, jitter_s, len(times_s)))))
        samples += zip(timestamps.tolist(), itertools.repeat(label), values.tolist())
    return format_lines(sorted(samples, key=lambda sample: sample[0]))


@pytest.mark.slow
@pytest.mark.parametrize(("rate_hz", "jitter_s"), [(100, 0), (25, 0.004), (64.3, 0.02), (63.8, 0)])
def test_cheap_sensors_at_any_rate_give_nearly_the_same_rows(expected, rate_hz, jitter_s):
    assert_close(
        collect_rows(create_stream(simulate_cheap_sensor(rate_hz, jitter_s), units={"time": "ms"}, invert_pulse=True)),
        expected,
    )


def test_packets_that_share_a_timestamp_and_come_in_bursts(expected):
    packets = [
        (t // size * size, name, value) for t, name, value in SAMPLES for size in [1.5 if name == "eda" else 0.25]
    ]
    rows = collect_rows(create_stream(format_lines(sorted(packets, key=lambda sample: sample[0]))))
    assert_close(rows, expected)


@pytest.mark.slow
@pytest.mark.parametrize("copy_count", [1, 2])
def test_packets_that_are_stamped_on_arrival_give_the_rows_of_a_file(expected, copy_count):
    bvp, eda = RECORDING.signals["bvp"].values.reshape(-1, 16), RECORDING.signals["eda"].values
    arrivals_s = np.arange(len(eda)) / 4 + np.random.default_rng(0).uniform(0.25, 0.45, len(eda))
    lines = [
        f"{arrival_s + 2e-5 * index:.6f},{value},{eda_value}\n"
        for arrival_s, packet, eda_value in zip(arrivals_s, bvp, eda, strict=True)
        for index, value in enumerate(packet.tolist() * copy_count)
    ]
    assert_close(collect_rows(create_stream("".join(["time,ppg,eda\n", *lines]).encode())), expected)


@pytest.mark.slow
def test_a_log_of_packets_gives_equal_rows_as_a_file_and_as_a_stream(cases_directory):
    (path,) = (cases_directory / "packets_stamped_on_arrival").iterdir()
    file_rows = collect_rows(Replay(read(path), float("inf")))
    assert len(file_rows) == 5
    assert clear_times(collect_rows(create_stream(path.read_bytes()))) == clear_times(file_rows)


def test_chunks_that_are_timestamped_on_arrival_and_so_overlap(expected):
    delays_s = np.random.default_rng(0).uniform(0, 0.08, 481).tolist()
    rows = collect_rows(
        create_stream(format_lines((t + delays_s[int(2 * t)], name, value) for t, name, value in SAMPLES))
    )
    assert_close(rows[:14], expected[:14])


def shift_samples(shift_s, signals=("bvp", "eda")):
    return [(t + shift_s * (t >= 100 and name in signals), name, value) for t, name, value in SAMPLES]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("samples", "warning", "unknown"),
    [
        (
            [sample for sample in SAMPLES if not 100 <= sample[0] < 140],
            "no samples for 40 s",
            [105, 120, 135, 150, 165],
        ),
        ([sample for sample in SAMPLES if not 100 <= sample[0] < 102], None, [105, 120]),
        (
            [sample for sample in SAMPLES if not (100 <= sample[0] < 140 and sample[1] == "eda")],
            None,
            [105, 120, 135, 150, 165],
        ),
        ([sample for sample in SAMPLES if sample[0] >= 40 or sample[1] == "bvp"], "needs eda", [30, 45, 60]),
        (shift_samples(-100), "jumped by -99", [105, 120]),
        (shift_samples(-60, ["eda"]), "eda jumped", [105, 120]),
        (shift_samples(1.8e9), r"jumped by \+1.8e", [105, 120]),
    ],
    ids=["gap", "short gap", "dropout", "late sensor", "reset", "one clock reset", "clock set to the date"],
)
def test_faults_give_unknown_rows_and_then_recovery(expected, samples, warning, unknown):
    with pytest.warns(PulsegateWarning, match=warning) if warning else contextlib.nullcontext():
        rows = collect_rows(create_stream(format_lines(samples)))
    assert list_unknown_ends(rows) == unknown
    assert {row["quality"] for row in rows if row["end_s"] in unknown} == {"gap"}
    assert_close(rows[11:14], expected[11:14])


@pytest.mark.parametrize("shift_s", [-0.5, -3])
def test_no_window_joins_the_sides_of_a_small_backward_step(shift_s):
    with pytest.warns(PulsegateWarning, match="jumped by -"):
        rows = collect_rows(create_stream(format_lines(shift_samples(shift_s))))
    assert list_unknown_ends(rows) == [105, 120]


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        b"9100.0,bvp,3",
        b"1.0,bvp,3",
        b"1e300,eda,1",
        b"\xff\xfe\x00",
        b"100,bvp",
        b"nan,eda,1",
        b"1" * 10 * MAX_LINE_BYTES,
    ],
)
def test_one_corrupt_line_changes_no_row(expected, line):
    before, after = (
        format_lines(sample for sample in SAMPLES if (sample[0] < 100) == first) for first in (True, False)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert collect_rows(create_stream(before, line + b"\n", after)) == expected


def test_a_truncated_first_line_does_not_set_the_clock(expected):
    running = format_lines((t + 500, name, value) for t, name, value in SAMPLES)
    assert collect_rows(create_stream(b"99.98,bvp,3\n", running)) == expected


def test_a_corrupt_first_label_is_replaced(expected):
    with pytest.warns(PulsegateWarning, match="eda arrives as 'eda_kohm' and 'eda'"):
        rows = collect_rows(create_stream(LINES.replace(b"eda", b"eda_kohm", 2)))
    assert list_unknown_ends(rows) == [30]
    assert rows[1:] == expected[1:]


def test_corrupt_lines_are_reported_once_and_harmlessly():
    with pytest.warns(PulsegateWarning, match="skipped line 1") as caught:
        collect_rows(create_stream(b"\x1b[2J\n" * 500, LINES))
    assert len(caught) == 1
    assert "\x1b" not in str(caught[0].message)


def test_a_drifting_clock_loses_no_row():
    drifting = [(t * (1.004 if name == "eda" else 0.999), name, value) for t, name, value in SAMPLES]
    rows = collect_rows(create_stream(format_lines(drifting)))
    assert (len(rows), list_unknown_ends(rows)) == (14, [])


def test_silence_gives_rows_by_the_wall_clock_and_a_restart_continues_from_there(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(stream.time, "perf_counter", lambda: now[0])

    def iterate_silence():
        for _ in range(120):
            now[0] += 0.5
            yield Arrival(0, ())

    def iterate_arrivals():
        yield from iterate_silence()  # before the first sample, it makes no rows
        yield Arrival(
            0, LineParser(ReadOptions()).parse_chunk(format_lines(sample for sample in SAMPLES if sample[0] < 60))
        )
        yield from iterate_silence()
        assert feed.now_s > 110
        yield Arrival(
            0, LineParser(ReadOptions()).parse_chunk(format_lines(sample for sample in SAMPLES if sample[0] < 61))
        )

    feed = stream.Stream("test", iterate_arrivals(), ReadOptions(), in_real_time=False)
    with pytest.warns(PulsegateWarning, match="no new samples|jumped"):
        rows = collect_rows(feed)
    assert (list_unknown_ends(rows), rows[-1]["end_s"]) == ([75, 90, 105, 120, 135, 150], 180)


@pytest.mark.parametrize(
    ("pause_s", "buffered_s", "skipped_s", "unknown"),
    [(100, 0, 0, list(range(75, 181, 15))), (100, 0.5, 100, list(range(75, 181, 15))), (8, 0, 0, [])],
    ids=["continues from its last timestamp", "flushes a buffer and then jumps", "short delay"],
)
def test_a_paused_sender_gets_a_state_with_the_first_whole_window(monkeypatch, pause_s, buffered_s, skipped_s, unknown):
    now = [0.0]
    monkeypatch.setattr(stream.time, "perf_counter", lambda: now[0])

    def create_arrival(start_s, end_s, shift_s=0):
        samples = ((t + shift_s, name, value) for t, name, value in SAMPLES if start_s <= t < end_s)
        return Arrival(0, LineParser(ReadOptions()).parse_chunk(format_lines(samples)))

    def iterate_arrivals():
        yield create_arrival(0, 60)
        for _ in range(2 * pause_s):
            now[0] += 0.5
            yield Arrival(0, ())
        yield create_arrival(60, 60 + buffered_s)
        yield create_arrival(60 + buffered_s, 66, skipped_s)
        assert len(feed.get_recording(feed.now_s - 2, feed.now_s).signals["bvp"].values) > 100
        yield create_arrival(66, 110, skipped_s)

    feed = stream.Stream("test", iterate_arrivals(), ReadOptions(), in_real_time=False)
    with pytest.warns(PulsegateWarning, match="no new samples|pause of 100 s|no samples for"):
        rows = collect_rows(feed)
    assert (list_unknown_ends(rows), rows[-1]["end_s"]) == (unknown, 210 if unknown else 105)


@pytest.mark.parametrize(
    ("samples", "advice"),
    [
        ([(t, name, 250_000 if name == "eda" else value) for t, name, value in SAMPLES], "--unit eda=|needs eda"),
        ([(t * 1000, name, value) for t, name, value in SAMPLES], "--unit time=ms"),
    ],
    ids=["ohms", "milliseconds"],
)
def test_a_missing_unit_gets_advice_and_no_state(samples, advice):
    with pytest.warns(PulsegateWarning, match=advice), contextlib.suppress(PulsegateError):
        rows = collect_rows(create_stream(format_lines(samples)))
        assert len(list_unknown_ends(rows)) == len(rows)


def test_a_rest_applies_once_it_has_passed():
    rows, with_rest = collect_rows(create_stream(LINES), rest=(10, 100)), predict(RECORDING, "siamese", rest=(10, 100))
    assert "rest_similarity" not in rows[4]
    assert rows[5:] == with_rest[5:]


@pytest.mark.parametrize("step_s", [2, 0], ids=["two days", "stuck clock"])
@pytest.mark.slow
def test_memory_is_bounded(monkeypatch, step_s):
    monkeypatch.setattr(stream, "_MAX_SAMPLE_COUNT", 2000)
    samples = (Sample(Column("eda", "eda", ""), index * step_s, (1.0,)) for index in range(86_400))
    tracemalloc.start()
    try:
        assert not stream.Stream("test", [Arrival(0, samples)], ReadOptions(), False).wait_until(10**6)
        assert tracemalloc.get_traced_memory()[1] < 200_000  # all of them would take 1.4 MB
    finally:
        tracemalloc.stop()


def mutate_line(line, rng):
    pieces = [
        b"",
        b",",
        b"-",
        b".",
        b"9",
        b"e308",
        b"e-308",
        b"nan",
        b"inf",
        b"\0",
        b"\xff",
        b"\n",
        b":",
        b"acc",
        b"time",
    ]
    pieces += [
        b"time,bvp,eda\n",
        b"t,ppg,pulse\n",
        b"time [x],eda\n",
        b"9999-99-99T99:99,",
        b"_kohm",
        b"\xc2\xb5",
        b"(",
    ]
    index = rng.randrange(len(line))
    return line[:index] + rng.choice([*pieces, rng.randbytes(3)]) + line[index + rng.choice([0, 1, 3, 50]) :]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_fuzzed_lines_raise_nothing_and_the_stream_recovers(seed):
    # The quality checks look back 180 s, so the stream outlasts its first, corrupt minute by more than that.
    rng, lines = random.Random(seed), format_lines(list_samples(synthetic_recording(270)[0])).splitlines(keepends=True)
    fraction = rng.choice([0.01, 0.2, 0.9])
    damaged = [
        mutate_line(line, rng) if index < 68 * 60 and rng.random() < fraction else line
        for index, line in enumerate(lines)
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", PulsegateWarning)
        rows = collect_rows(create_stream(b"".join(damaged)))
    assert [row["end_s"] for row in rows] == list(range(30, 15 * len(rows) + 30, 15))
    assert len(rows) <= 20
    assert rows[-1]["quality"] == "ok"

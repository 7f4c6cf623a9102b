"""Time recovery: jitter, drift, packets, loss and duplicates."""

import numpy as np
import pytest

from pulsegate import PulsegateWarning, read
from pulsegate.signals.sample_grid import build_signal_from_timestamps

TRUE_S = np.arange(6000) / 50
SINE = np.sin(2 * np.pi * 1.03 * TRUE_S)
TIMESTAMPS = {
    "jitter": TRUE_S + np.random.default_rng(0).uniform(0, 0.018, 6000),
    "packets": np.floor(TRUE_S * 5 + 1e-9) / 5,
    "bursts": np.floor(TRUE_S * 10 + 1e-9) / 10 + np.arange(6000) % 5 * 1e-4,
    "whole seconds": np.floor(TRUE_S + 1e-9),
    "whole seconds, from mid-second": np.floor(TRUE_S + 0.6 + 1e-9),
    "overlapping chunks": TRUE_S + np.random.default_rng(0).uniform(0, 0.1, 240).repeat(25),
    "rounded half to even": np.rint(np.arange(6000) / 4) * 0.08,
    "a stall": np.where((TRUE_S > 40) & (TRUE_S < 42), 42, TRUE_S),
}


@pytest.mark.parametrize("name", TIMESTAMPS)
def test_imprecise_timestamps_give_a_clean_signal(name):
    signal = build_signal_from_timestamps(TIMESTAMPS[name], SINE)
    assert signal.rate_hz == pytest.approx(50, rel=1e-3)
    np.testing.assert_allclose(signal.values[:5990], SINE[:5990], atol=0.15)


def test_a_drifting_clock_is_followed():
    times_s = TRUE_S * (1 + 5e-5 * TRUE_S)
    signal = build_signal_from_timestamps(times_s, times_s)
    np.testing.assert_allclose(signal.values, np.arange(len(signal.values)) / signal.rate_hz, atol=0.06)


def test_columns_that_share_timestamps_give_the_signals_that_each_would_give_alone():
    is_present = (TRUE_S < 33) | (TRUE_S >= 41)
    times_s = (TIMESTAMPS["jitter"] + 0.05 * (np.arange(6000) % 700 == 9))[is_present]  # some rows are out of order
    columns = {"bvp": np.sin(TRUE_S[is_present]), "eda": 2 + np.cos(TRUE_S[is_present]), "temp": times_s * np.nan}
    columns["temp"][::50] = 30
    together = read({"time": times_s, **columns}).signals
    for name, values in columns.items():
        alone = read({"time": times_s, name: values}).signals[name]
        assert (together[name].rate_hz, together[name].start_s) == (
            alone.rate_hz,
            pytest.approx(alone.start_s, abs=0.02),
        )
        np.testing.assert_array_equal(together[name].values, alone.values)


def test_a_gap_among_jittered_timestamps_does_not_move():
    is_present = (TRUE_S < 33) | (TRUE_S >= 41)
    values = build_signal_from_timestamps(TIMESTAMPS["jitter"][is_present], TRUE_S[is_present]).values
    assert np.count_nonzero(np.isnan(values[:5990]) == is_present[:5990]) <= 2
    assert np.nanmax(np.abs(values[:5990] - TRUE_S[:5990])) < 0.02


def test_duty_cycled_samples_are_not_taken_for_bursts():
    times_s = np.arange(300_000) / 250
    times_s = times_s[times_s % 15 < 3]
    signal = build_signal_from_timestamps(times_s, times_s)
    assert (signal.rate_hz, np.isfinite(signal.values).sum()) == (250, len(times_s))


def test_a_clock_that_is_set_to_the_date():
    with pytest.warns(PulsegateWarning, match="Unix time and another origin at sample 1501"):
        signal = build_signal_from_timestamps(TRUE_S + 1.7e9 * (TRUE_S >= 30), SINE)
    assert (signal.start_s, len(signal.values)) == (pytest.approx(1.7e9, abs=1e-3), 6000)


@pytest.mark.parametrize("repeated_fraction", [0.02, 1])
@pytest.mark.parametrize("copy_delay_s", [0, 1e-3, 0.05])
def test_repeated_packets_are_dropped(repeated_fraction, copy_delay_s):
    counts = 1 + (np.random.default_rng(0).random(600) < repeated_fraction)
    packets = np.arange(600).repeat(counts)
    times_s = packets / 5 + copy_delay_s * (np.diff(packets, prepend=-1) == 0)
    signal = build_signal_from_timestamps(times_s.repeat(10), SINE.reshape(600, 10)[packets].ravel())
    assert signal.rate_hz == 50
    np.testing.assert_array_equal(signal.values, SINE.astype(np.float32))


@pytest.mark.parametrize(
    "values",
    [np.random.default_rng(0).integers(0, 2, 6000), np.arange(6000) % 5, np.ones(6000)],
    ids=["noise", "tone", "flat"],
)
def test_packets_that_match_by_chance_are_kept(values):
    np.testing.assert_array_equal(build_signal_from_timestamps(TIMESTAMPS["packets"], values).values, values)


@pytest.mark.parametrize("seed", range(200))
def test_packets_with_jitter_drift_and_loss_give_the_rate_and_each_gap(seed):
    random = np.random.default_rng(seed)
    rate_hz = random.choice([15, 25, 51.2, 64, 128, 500]) * (1 + random.uniform(-0.01, 0.01))
    size = max(2, round(rate_hz * random.uniform(0.03, 1)))
    sizes = np.rint(size * (1 + random.choice([0, 0.3]) * random.uniform(-1, 1, round(120 * rate_hz / size)))).astype(
        int
    )
    ends = sizes.cumsum() - 1
    # Losses that are shorter than the jitter have a test of their own.
    loss_probability = random.choice([0, 0.01, 0.05])
    max_delay_s = random.uniform(0, min(0.3, sizes.min() / rate_hz / 2) if loss_probability else 0.3)
    arrivals_s = np.maximum.accumulate(ends / rate_hz + random.uniform(0, max_delay_s, len(ends)))
    is_received = random.random(len(ends)) >= loss_probability
    for outage_start_s in (30, 70)[: random.integers(3)]:
        is_received &= np.abs(ends / rate_hz - outage_start_s) > random.uniform(1, 5)
    is_received[[0, 1, -2, -1]] = True
    true_s = np.arange(ends[-1] + 1) / rate_hz
    # The samples of a packet share a timestamp, are stamped one by one, or are dated back at the nominal rate.
    times_s = 1.7e9 + arrivals_s.repeat(sizes) + random.choice([0, 1e-3, 1]) * (true_s - (ends / rate_hz).repeat(sizes))
    is_present = is_received.repeat(sizes)

    signal = build_signal_from_timestamps(times_s[is_present], true_s[is_present])

    assert signal.rate_hz == pytest.approx(rate_hz, rel=0.005)
    tolerance_s = 0.15 + max_delay_s
    assert np.nanmax(np.abs(signal.values - np.arange(len(signal.values)) / signal.rate_hz)) < 2 * tolerance_s
    actual_gaps_s = np.flatnonzero(np.diff(np.isnan(signal.values))).reshape(-1, 2) / signal.rate_hz
    losses_s = np.flatnonzero(np.diff(is_present)).reshape(-1, 2) / rate_hz
    for gap_s in actual_gaps_s:
        assert np.abs(losses_s - gap_s).max(axis=1).min() < 2 * tolerance_s
    for loss_s in losses_s[losses_s[:, 1] - losses_s[:, 0] > tolerance_s + 2 / rate_hz]:
        assert np.abs(actual_gaps_s - loss_s).max(axis=1).min() < 2 * tolerance_s


@pytest.mark.parametrize("seed", range(40))
def test_jittered_samples_give_the_rate_of_a_drifting_clock(seed):
    random = np.random.default_rng(seed)
    rate_hz = random.choice([25, 51.2, 64, 128]) * (1 + random.uniform(-0.01, 0.01))
    true_s = np.arange(round(120 * rate_hz)) / rate_hz
    signal = build_signal_from_timestamps(true_s + random.uniform(0, 0.9 / rate_hz, len(true_s)), true_s)
    assert signal.rate_hz == pytest.approx(rate_hz, rel=0.0015)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_frequent_losses_as_short_as_the_jitter_give_the_rate_and_the_outage(seed):
    random = np.random.default_rng(seed)
    rate_hz = random.choice([64, 128]) * (1 + random.uniform(-0.01, 0.01))
    size = random.choice([1, 4, 8])
    sent_s = np.arange(round(180 * rate_hz / size)) * size / rate_hz
    arrivals_s = np.maximum.accumulate(
        sent_s + random.exponential(random.uniform(0.1, 0.4) * size / rate_hz, len(sent_s))
    )
    is_received = (random.random(len(sent_s)) >= random.choice([0.01, 0.05, 0.1])) & (np.abs(sent_s - 70) > 2)
    true_s = (sent_s[is_received, None] + np.arange(size) / rate_hz).ravel()

    signal = build_signal_from_timestamps(arrivals_s[is_received].repeat(size), true_s)

    assert signal.rate_hz == pytest.approx(rate_hz, rel=0.005)
    assert np.isnan(signal.get_segment(68.5, 71.5)).all()
    assert np.nanmax(np.abs(signal.values - np.arange(len(signal.values)) / signal.rate_hz)) < 1


@pytest.mark.parametrize(("size", "tick_s"), [(1, 1 / 64), (3, 0.045), (4, 0.06), (6, 0.09)])
def test_a_receiver_tick_is_not_taken_for_the_packet_period(size, tick_s):
    sent_s = np.arange(7200 // size) * size / 59.8
    arrivals_s = np.ceil(sent_s / tick_s) * tick_s + np.random.default_rng(0).uniform(0, 0.005, len(sent_s))
    signal = build_signal_from_timestamps(arrivals_s.repeat(size), np.arange(7200))
    assert signal.rate_hz == pytest.approx(59.8, rel=0.005)

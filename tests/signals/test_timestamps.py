from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pulsegate import PulsegateError
from pulsegate.signals.timestamps import (
    Timestamp,
    list_unix_times,
    localize_timestamps,
    parse_timestamp,
    resolve_next_timestamp,
)

BERLIN = ZoneInfo("Europe/Berlin")
AUTUMN_CHANGE_S, SPRING_CHANGE_S = 1_729_990_800, 1_711_846_800  # 01:00 UTC in 2024


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12.5", (12.5, "number", None)),
        ("1:30", (5400, "clock", None)),
        ("1:30.5", (90.5, "clock", None)),
        ("26:00:01", (93_601, "clock", None)),
        ("12:05:00 a.m.", (300, "clock", None)),
        ("10:00:00+02:00", (36_000, "clock", 7200)),
        ("2023-11-14T23:13:20,25+01:00", (1_700_000_000.25, "unix", None)),
        ("2023-11-14T22:13:20:250000", (1_700_000_000.25, "local", None)),
        ("2023-11-14_22-13-20-250000", (1_700_000_000.25, "local", None)),
        ("20231114_221320250", (1_700_000_000.25, "local", None)),
        ("Nov 14, 2023 10:13:20 PM", (1_700_000_000, "local", None)),
        ("14/11/2023 22:13:20", (1_700_000_000, "local", None)),
    ],
)
def test_formats(text, expected):
    assert parse_timestamp(text) == expected


@pytest.mark.parametrize("text", ["noon", "10:61", "04/11/2023 10:00", "2023-02-30 10:00", "14.11.23 10:00", "a:b"])
def test_invalid_and_ambiguous_timestamps_are_rejected(text):
    with pytest.raises(PulsegateError, match=text):
        parse_timestamp(text)


def test_the_repeated_hour_has_two_unix_times_and_the_skipped_hour_none():
    assert list_unix_times(AUTUMN_CHANGE_S + 5400, BERLIN) == [AUTUMN_CHANGE_S - 1800, AUTUMN_CHANGE_S + 1800]
    assert list_unix_times(SPRING_CHANGE_S + 5400, BERLIN) == []


@pytest.mark.parametrize("is_clock_changed", [True, False])
@pytest.mark.parametrize(("change_s", "hours"), [(AUTUMN_CHANGE_S, (2, 1)), (SPRING_CHANGE_S, (1, 2))])
def test_a_night_across_daylight_saving_is_continuous(change_s, hours, is_clock_changed):
    expected_s = change_s + np.arange(-7200.0, 7200, 10)
    local_s = expected_s + 3600 * np.where((expected_s < change_s) | (not is_clock_changed), *hours)
    np.testing.assert_array_equal(localize_timestamps(local_s, BERLIN), expected_s)


def test_samples_wholly_in_the_repeated_hour_are_ambiguous():
    with pytest.raises(PulsegateError, match="the hour that Europe/Berlin repeats"):
        localize_timestamps(AUTUMN_CHANGE_S + 5400 + np.arange(90.0), BERLIN)


def test_a_stream_continues_through_midnight_and_the_repeated_hour():
    assert resolve_next_timestamp(Timestamp(1, "clock"), 86_399, BERLIN) == 86_401
    assert (
        resolve_next_timestamp(Timestamp(AUTUMN_CHANGE_S + 3600, "local"), AUTUMN_CHANGE_S - 1, BERLIN)
        == AUTUMN_CHANGE_S
    )

"""What the rest buttons may change, and what an interruption does to a rest."""

import pytest

from pulsegate import PulsegateWarning
from pulsegate.live.rest import RestAttempt, RestStatus
from pulsegate.synthetic import synthetic_recording
from support.live import run_monitor

RECORDING = synthetic_recording(200)[0]


@pytest.fixture
def monitor():
    with run_monitor(RECORDING) as monitor:
        yield monitor


def test_a_rest_cannot_be_finished_or_restarted_before_its_minimum(monitor):
    assert monitor.rest.begin_rest()
    monitor.feed.play_until(59)
    assert (monitor.rest.finish_rest(), monitor.rest.begin_rest()) == (False, False)
    monitor.feed.play_until(60)
    assert monitor.rest.finish_rest()
    monitor.feed.play_until(61)
    assert monitor.rest.status == RestStatus(applied=RestAttempt((30, 60), usable=((30, 60),)))


def test_neither_the_buttons_nor_an_interruption_change_a_planned_rest(monitor):
    monitor.rest.plan_rest((60, 150))
    for now_s in (40, 120):
        monitor.feed.play_until(now_s)
        monitor.feed.interrupted_s = now_s
        assert (monitor.rest.finish_rest(), monitor.rest.begin_rest()) == (False, False)
    monitor.feed.play_until(150)
    assert monitor.rest.status.applied.period == (60, 150)


def test_an_interruption_ends_a_rest_at_its_last_sample(monitor):
    monitor.rest.begin_rest()
    monitor.feed.play_until(90)
    monitor.feed.interrupted_s = 89.98
    monitor.feed.play_until(91)
    assert monitor.rest.status == RestStatus(applied=RestAttempt((30, 90), ((30, 90),), was_interrupted=True))


def test_a_rest_that_is_interrupted_before_its_minimum_is_rejected(monitor):
    monitor.rest.begin_rest()
    monitor.feed.play_until(40)
    monitor.feed.interrupted_s = 39.98
    with pytest.warns(PulsegateWarning, match="no rest applies"):
        monitor.feed.play_until(100)
    assert monitor.rest.status == RestStatus(rejected=RestAttempt((30, 40), was_interrupted=True))
    assert monitor.predictor.rest is None


def test_a_model_that_uses_no_rest_records_none():
    with run_monitor(RECORDING, model="lstm-gru") as monitor:
        assert not monitor.rest.begin_rest()
        with pytest.warns(PulsegateWarning, match="uses no rest"):
            monitor.rest.plan_rest((60, 150))
        assert monitor.rest.status == RestStatus()

"""The live page in a real browser."""

import dataclasses
import os
import re
import signal
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from pulsegate import Signal, load_model
from pulsegate.live import server
from pulsegate.live.page_state import PageState
from pulsegate.synthetic import synthetic_recording
from support.browser import DESKTOP, MARKUP, PHONE, is_dark, list_layout_faults, measure_colored_fraction, open_page
from support.live import format_lines, list_samples, run_monitor, start_live_process

pytestmark = pytest.mark.slow

RECORDING = synthetic_recording(720)[0]
CLASSES = ("neutral", "stress", "amusement", "meditation")
STALE = re.compile("stale")


def replace_samples(name, start_s, end_s, value):
    original = RECORDING.signals[name]
    values = original.values.copy()
    values[original.find_index(start_s) : original.find_index(end_s)] = value
    return dataclasses.replace(RECORDING, signals={**RECORDING.signals, name: Signal(values, original.rate_hz)})


@contextmanager
def open_replay_page(browser, recording=RECORDING, viewport=DESKTOP, **options):
    with (
        run_monitor(recording, **options) as monitor,
        server.serve_page(PageState(monitor, "own"), "127.0.0.1", 0) as link,
        open_page(browser, link, viewport) as page,
    ):
        yield monitor, page
        assert page.errors == []
        assert all(url.startswith(link) for url in page.requested_urls)


def click_button(page, name):
    with page.expect_response("**/rest/*"):
        page.get_by_role("button", name=name).click()


def assert_stale(page, status):
    expect(page.locator("#status")).to_have_text(status)
    expect(page.locator("#notice")).to_contain_text(re.compile("no samples are", re.IGNORECASE))
    for card in ("#now", "#bvp", "#eda"):
        expect(page.locator(card)).to_have_class(STALE)
        expect(page.locator(card)).to_contain_text(re.compile(r"\d:\d\d ago"))
    expect(page.locator("#quality")).to_have_text("not current")
    expect(page.locator("#alerts .active")).to_have_count(0)
    expect(page.get_by_role("button")).to_be_disabled()


def test_a_run_from_rest_to_alert(browser):
    with open_replay_page(browser, replace_samples("bvp", 560, 568, np.nan), alerts={"stress": 60}) as (monitor, page):
        expect(page.locator("#state")).to_have_text(monitor.rows[-1]["state"])
        expect(page.locator("#backend")).to_have_text("csim")
        expect(page.locator("#latency")).to_contain_text("ms")
        expect(page.locator("#signals-used")).to_have_text("Signals used: pulse and skin conductance")

        click_button(page, "Record rest")
        expect(page.get_by_role("button", name="Finish now")).to_be_disabled()
        expect(page.locator("#rest-note")).to_contain_text("can be finished after 0:30")
        monitor.feed.play_until(120)
        click_button(page, "Finish now")
        monitor.feed.play_until(540)
        expect(page.locator("#rest-note")).to_contain_text("from 0:30 to 2:00, of which 1:30 is usable")
        expect(page.locator("#status")).to_have_text("live · 9:00")
        expect(page.locator("#state")).to_have_text("stress")
        expect(page.locator("#bars b").nth(1)).to_have_text(f"{monitor.rows[-1]['p_stress']:.0%}")
        expect(page.locator("#similarity")).to_have_text(f"{monitor.rows[-1]['rest_similarity']:.0%} like rest")
        expect(page.locator("#heart-rate")).to_have_text(re.compile(r"10[1-7] beats/min"))  # generated at 104
        assert page.evaluate("signals.beats.times.filter((time) => time >= 528 && time < 538).length") in (17, 18)
        expect(page.get_by_role("alert")).to_contain_text("stress")
        expect(page.locator("#alerts .active")).to_contain_text("ongoing")
        assert all(measure_colored_fraction(page, lane) > 0.001 for lane in ("#bvp-0", "#bvp-1", "#eda-0", "#states"))

        monitor.feed.play_until(570)
        expect(page.locator("#detail")).to_have_text("samples are missing")
        expect(page.locator("#advice")).to_contain_text("battery")
        monitor.feed.play_until(615)
        duration_s = 15 + 15 * sum(row["state"] == "stress" and row["end_s"] > 360 for row in monitor.rows)
        expect(page.locator("#detail")).to_have_text(f"for {duration_s // 60}:{duration_s % 60:02}")
        monitor.feed.end_stream()
        assert_stale(page, "ended")


def test_a_finished_alert_stays_dark_in_a_later_episode(browser):
    recording = replace_samples("eda", 40, 110, np.nan)
    recording.signals["eda"].values[200 * 4 : 205 * 4] = np.nan
    with open_replay_page(browser, recording, alerts={"unknown": 75} | dict.fromkeys(CLASSES, 30)) as (monitor, page):
        monitor.feed.play_until(120)
        expect(page.locator("#alerts .active")).to_contain_text("unknown")
        monitor.feed.play_until(225)
        expect(page.locator("#status")).to_have_text("live · 3:45")
        expect(page.locator("#state")).to_have_text("unknown")
        expect(page.locator("#alerts li", has_text="unknown")).to_contain_text("ended at 2:15")
        expect(page.locator("#alerts li")).to_have_count(len(monitor.alerts.alerted_episodes))
        expect(page.locator("#alerts .active")).to_have_count(0)


def test_a_failed_rest_says_that_the_earlier_one_applies(browser):
    with open_replay_page(browser, replace_samples("eda", 92, 200, 0)) as (monitor, page):
        click_button(page, "Record rest")
        monitor.feed.play_until(150)
        click_button(page, "Finish now")
        monitor.feed.play_until(151)
        click_button(page, "Record rest again")
        monitor.feed.play_until(190)
        click_button(page, "Finish now")
        with pytest.warns(UserWarning, match="the earlier rest still applies"):
            monitor.feed.play_until(191)
        ((start_s, end_s),) = monitor.rest.status.applied.usable
        assert (start_s, 90 <= end_s <= 105) == (30, True)
        expect(page.locator("#rest-note")).to_have_text(
            "Not recorded: the rest from 2:31 to 3:10 had no usable window (the sensor is off the skin). "
            f"The earlier rest still applies: the rest from 0:30 to 2:30, of which 1:{end_s - 90:02} is usable."
        )


def test_a_model_without_a_rest_and_a_row_with_an_explanation(browser):
    with open_replay_page(browser, model="lstm-gru") as (monitor, page):
        expect(page.locator("#status")).to_have_text("live · 0:30")
        expect(page.locator("#rest-note")).to_have_text("The model own uses no rest.")
        expect(page.get_by_role("button")).to_be_disabled()
        expect(page.locator("#explanation")).to_be_empty()
        monitor.rows.append(
            monitor.rows[-1] | {"end_s": 45, "explanation": "heart rate is high", "signals_used": "bvp"}
        )
        expect(page.locator("#explanation")).to_have_text("heart rate is high")
        expect(page.locator("#signals-used")).to_have_text("Signals used: pulse")


def test_a_sensor_that_drops_out_greys_its_reading_and_the_state_before_the_next_row(browser):
    with open_replay_page(browser, replace_samples("eda", 40, 200, np.nan), step_s=120) as (monitor, page):
        monitor.feed.play_until(50)
        expect(page.locator("#notice")).to_contain_text("No skin conductance samples are arriving")
        expect(page.locator("#eda .age")).to_contain_text("0:1")
        expect(page.locator("#now")).to_have_class(STALE)
        expect(page.locator("#bvp")).not_to_have_class(STALE)
        monitor.rows.append(monitor.rows[-1] | {"end_s": 45, "signals_used": "bvp"})
        expect(page.locator("#now")).not_to_have_class(STALE)
        expect(page.locator("#notice")).to_be_visible()


def test_a_blocked_output_is_shown_as_stalled(browser):
    is_blocked, is_released = threading.Event(), threading.Event()

    class BlockingLog:
        def write_row(self, row):
            if row["end_s"] > 30:
                is_blocked.set()
                is_released.wait()

    with open_replay_page(browser, log=BlockingLog()) as (monitor, page):
        try:
            monitor.feed.allow_until(45)
            assert is_blocked.wait(120)
            assert_stale(page, "stalled")
        finally:
            is_released.set()
        expect(page.locator("#status")).to_have_text("live · 0:45")


def test_a_sender_stops_and_resumes_and_the_program_hangs_is_killed_and_restarts(browser):
    samples = list_samples(RECORDING)
    is_paused, is_done, sent_s = threading.Event(), threading.Event(), 40

    alert_options = [f"--alert={name}:30" for name in CLASSES]

    def send_samples():
        nonlocal sent_s
        os.write(process.stdin.fileno(), format_lines(samples[: 68 * sent_s]))
        while not is_done.wait(0.5):
            if not is_paused.is_set():
                os.write(process.stdin.fileno(), format_lines(samples[68 * sent_s : 68 * (sent_s + 1)]))
                sent_s += 1

    with start_live_process("-", "--port", 0, "--step", 600, *alert_options) as process:
        link = process.stderr.readline().decode().split()[-1]
        page = open_page(browser, link)
        expect(page.locator("#status")).to_have_text("waiting for samples")
        sender = threading.Thread(target=send_samples)
        sender.start()
        try:
            expect(page.locator("#quality")).to_have_text("good signal")
            expect(page.locator("#alerts .active")).to_have_count(1)
            click_button(page, "Record rest")
            is_paused.set()
            assert_stale(page, "no samples")
            expect(page.locator("#rest-note")).to_contain_text("stopped")

            is_paused.clear()
            expect(page.locator("#status")).to_contain_text("live")
            expect(page.locator("#bvp")).not_to_have_class(STALE)
            expect(page.locator("#now")).to_have_class(STALE)  # its window precedes the interruption
            expect(page.locator("#rest-note")).to_contain_text("samples stopped")
        finally:
            is_done.set()
            sender.join()
        process.send_signal(signal.SIGSTOP)
        assert_stale(page, "disconnected")
    with (
        page,
        run_monitor(RECORDING) as monitor,
        server.serve_page(PageState(monitor, "second"), "127.0.0.1", urlsplit(link).port),
    ):
        expect(page.locator("#model")).to_have_text("second")
        expect(page.locator("#quality")).to_have_text("good signal")
        expect(page.locator("#alerts li")).to_have_count(0)
        expect(page.locator("#rest-note")).to_contain_text("Sit still")


def test_the_layout_holds_at_every_width_on_paper_and_in_both_themes(browser, monkeypatch):
    monkeypatch.setattr(server, "needs_token", lambda address: True)
    classes = tuple(f"amusement_uncharacteristically {index} {MARKUP}" for index in range(4))
    model = dataclasses.replace(load_model("siamese"), classes=classes)
    recording = dataclasses.replace(RECORDING, name=f"subject_0123_left_wrist_second_visit_\udce9{MARKUP}")
    with open_replay_page(browser, recording, PHONE, model=model, alerts=dict.fromkeys(classes, 30)) as (_, page):
        expect(page.locator("#state")).to_contain_text("amusement uncharacteristically")
        expect(page.locator("#source")).to_contain_text(f"\ufffd{MARKUP}")
        expect(page.locator("#bars")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
        for width in (320, 600, 900, 1440):
            page.set_viewport_size({"width": width, "height": 640})
            assert list_layout_faults(page) == []
        assert not is_dark(page)
        page.emulate_media(color_scheme="dark")
        assert is_dark(page)
        page.emulate_media(media="print")
        assert (list_layout_faults(page), is_dark(page)) == ([], False)


def test_another_sites_page_can_neither_read_nor_press(browser, tmp_path):
    with (
        run_monitor(RECORDING) as monitor,
        server.serve_page(PageState(monitor, "siamese"), "127.0.0.1", 0) as link,
        HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site,
    ):
        (tmp_path / "index.html").write_text(f'<iframe src="{link}"></iframe>')
        threading.Thread(target=site.serve_forever, daemon=True).start()
        with open_page(browser, f"http://localhost:{site.server_port}/") as page:
            assert page.evaluate("url => fetch(url).then(() => 'read', () => 'blocked')", link + "view") == "blocked"
            page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})", link + "rest/begin")
            assert page.frames[1].locator("button", has_text="Record rest").count() == 0
        site.shutdown()
        assert monitor.rest.status.pending is None

"""The report in a real browser."""

import dataclasses
import itertools
import re
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect

from pulsegate import Recording, Signal
from pulsegate.features.quality import QUALITY_FLAGS
from pulsegate.report.page import Report
from pulsegate.signals.labels import Span
from pulsegate.synthetic import synthetic_recording
from support.browser import (
    MARKUP,
    PHONE,
    is_dark,
    list_layout_faults,
    measure_colored_fraction,
    open_page,
    read_pixels,
    wait_for_frame,
)
from support.cli import run_cli
from support.e4 import write_e4

pytestmark = pytest.mark.slow

RECORDING = synthetic_recording(600)[0]
CLASSES = ("neutral", "stress", "amusement", "meditation")
LABELS = ["</script>" + MARKUP, "mental_arithmetic_under_time_pressure", "walking", "stress"]
DAY_S = 86_400


def create_rows(states):
    return [
        {
            "start_s": 15 * index,
            "end_s": 15 * index + 30,
            "state": state,
            "quality": "ok" if state in CLASSES else "motion",
        }
        | {f"p_{name}": float(name == state) for name in CLASSES}
        for index, state in enumerate(states)
    ]


@pytest.fixture(scope="module")
def report_url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    source = write_e4(RECORDING, directory / MARKUP)
    spans = "".join(f"{150 * index},{150 * index + 150},{label}\n" for index, label in enumerate(LABELS))
    (source / "labels.csv").write_text(f"start_s,end_s,label\n{spans}")
    assert run_cli("report", source, "-o", directory / "a.html", "--timezone", "Europe/Berlin").exit_code == 0
    return (directory / "a.html").as_uri()


@pytest.fixture(scope="module")
def day_states():
    return np.random.default_rng(0).choice([*CLASSES, "unknown"], DAY_S // 15 - 1, p=[0.4, 0.3, 0.1, 0.1, 0.1]).tolist()


@pytest.fixture(scope="module")
def day_page(browser, tmp_path_factory, day_states):
    """A day with no known start. Every ten minutes, BVP is noise from 100 s to 110 s."""
    loop = {name: signal.values.copy() for name, signal in RECORDING.signals.items()}
    loop["bvp"][100 * 64 : 110 * 64] = np.random.default_rng(0).normal(0, 300, 640)
    signals = {
        name: Signal(np.concatenate([loop[name]] * (DAY_S // 600)), signal.rate_hz)
        for name, signal in RECORDING.signals.items()
    }
    spans = [Span(0, DAY_S, "neutral")]
    path = tmp_path_factory.mktemp("day") / "day.html"
    path.write_text(
        Report(Recording("day", signals), create_rows(day_states), CLASSES, 15, "m", spans=spans).render_html()
    )
    assert path.stat().st_size < 15e6
    with open_page(browser, path.as_uri()) as page:
        yield page
        assert page.errors == []


def get_range(page):
    wait_for_frame(page)
    return page.evaluate("[viewport.start, viewport.end]")


def get_plot_point(page, fraction, lane="#probabilities"):
    page.locator(lane).scroll_into_view_if_needed()
    plot, box = page.evaluate("getPlotBox()"), page.locator(lane).bounding_box()
    return {"x": plot["left"] + fraction * plot["width"], "y": box["y"] + box["height"] / 2}


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    wait_for_frame(page)


def test_the_report_draws_offline_in_local_time_and_shows_names_as_text(browser, report_url):
    with open_page(browser, report_url, offline=True, timezone_id="America/Lima") as page:
        expect(page.locator("h1")).to_have_text(f"{MARKUP} 14 Nov 2023, 23:13:20 CET")
        expect(page.locator("#range")).to_have_text("Local time: 14 Nov 23:13:20 CET – 14 Nov 23:23:20 CET")
        assert page.evaluate("listTicks(0, 600, 300)") == [[100, "23:15"], [400, "23:20"]]
        expect(page.locator("#confusion")).to_contain_text(LABELS[0])
        expect(page.locator("#key")).to_contain_text("button presses")
        expect(page.locator(".trace")).to_have_count(len(RECORDING.signals))
        assert measure_colored_fraction(page, "#states") > 0.5
        assert measure_colored_fraction(page, "#trace-0") > 0.001
        assert (page.locator("img").count(), page.errors, page.requested_urls) == (0, [], [report_url])

        expect(page.locator("#labels .category")).to_have_text(LABELS)
        expect(page.locator("#reasons .category")).to_have_count(len(QUALITY_FLAGS) - 1)
        expect(page.locator("#reasons .legend")).not_to_contain_text("_")
        for lane in ("#labels", "#states", "#reasons"):
            styles = page.eval_on_selector_all(f"{lane} .swatch", "all => all.map(({dataset}) => ({...dataset}))")
            assert (
                len({style["color"] for style in styles}) == len({style["pattern"] for style in styles}) == len(styles)
            )


def test_the_mouse_zooms_around_the_pointer_and_pans(browser, report_url):
    with open_page(browser, report_url) as page:
        point = get_plot_point(page, 0.8)
        page.mouse.move(**point)
        expect(page.locator("#readout")).to_contain_text(
            re.compile(r"23:21:(19|20)\sCET · stress \d+% · labelled stress")
        )
        page.mouse.wheel(0, -300)
        page.wait_for_function("() => viewport.span < 600")
        start_s, end_s = get_range(page)
        assert start_s + 0.8 * (end_s - start_s) == pytest.approx(480, abs=1)
        page.mouse.down()
        page.mouse.move(**get_plot_point(page, 0.9), steps=3)
        page.mouse.up()
        assert get_range(page)[0] == pytest.approx(start_s - 0.1 * (end_s - start_s), abs=1)
        page.get_by_role("button", name="Show all").click()
        assert get_range(page) == [0, 600]


def test_touch_pinches_pans_and_taps_and_the_readout_stays_in_view(browser, report_url):
    with open_page(browser, report_url, PHONE, has_touch=True, is_mobile=True) as page:
        session = page.context.new_cdp_session(page)

        def swipe_fingers(*paths):
            points = [
                [get_plot_point(page, fraction) | {"id": finger} for fraction in np.linspace(*path, 4)]
                for finger, path in enumerate(paths)
            ]
            for index, touches in enumerate(zip(*points, strict=True)):
                session.send(
                    "Input.dispatchTouchEvent",
                    {"type": "touchMove" if index else "touchStart", "touchPoints": list(touches)},
                )
            session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        swipe_fingers((0.4, 0.1), (0.6, 0.9))
        assert get_range(page) == pytest.approx([225, 375], abs=3)
        swipe_fingers((0.8, 0.3))
        assert get_range(page) == pytest.approx([300, 450], abs=3)
        for lane, fraction in [("#labels", 0.03), ("#trace-3", 0.97)]:
            page.touchscreen.tap(**get_plot_point(page, fraction, lane))
            expect(page.locator("#readout")).to_contain_text(
                re.compile(r"23:18:2.*walking" if fraction < 0.5 else r"23:20:4.*walking")
            )
            expect(page.locator("#readout")).to_be_in_viewport(ratio=1)


def test_the_keyboard_zooms_from_a_day_to_single_beats_and_responses(day_page):
    expect(day_page.locator("h1")).to_have_text(re.compile("day recording [0-9a-f]{12}"))
    day_page.locator("#lanes").focus()
    expect(day_page.locator("#range")).to_have_text("Time since the start: +0:00:00 – +24:00:00")
    press_keys(day_page, "ArrowRight", *"+" * 12)
    assert get_range(day_page) == pytest.approx([43_200 - 10.5, 43_200 + 10.5], abs=0.1)
    assert day_page.evaluate("traces[1].series.rate_hz") == 64
    press_keys(day_page, *["Shift+ArrowRight"] * 5, "ArrowRight", "ArrowRight", "ArrowRight")
    expect(day_page.locator("#readout")).to_contain_text(
        re.compile(r"^\+12:00:5.* · beat, \d{3}\sms after the previous")
    )
    assert count_rejection_pixels(day_page) == 0

    press_keys(day_page, *["Shift+ArrowRight"] * 5)
    assert count_rejection_pixels(day_page) > 20

    day_page.evaluate("viewport.setRange(43_200 + 450, 60)")
    readouts = []
    for _ in range(40):
        press_keys(day_page, "ArrowRight")
        readouts.append(day_page.locator("#readout").inner_text())
    assert any(re.search(r"response of 0\.\d\d\sµS", text) for text in readouts)
    press_keys(day_page, "0")
    assert get_range(day_page) == [0, DAY_S]


def count_rejection_pixels(page):
    pixels = np.reshape(read_pixels(page, "#trace-1 .chart canvas"), (-1, 4))
    return int(((pixels[:, 0] > 190) & (pixels[:, 1] < 60) & (pixels[:, 3] > 200)).sum())


def test_each_pixel_of_the_state_lane_shows_its_commonest_state(day_page, day_states):
    selector = "#states .chart canvas"
    width, gutter = day_page.eval_on_selector(selector, "canvas => [canvas.width, Math.round(getPlotBox().gutter)]")
    columns = np.reshape(read_pixels(day_page, selector), (-1, width, 4))[:, gutter:, :3].transpose(1, 0, 2)
    colors = day_page.evaluate("data.states.map(({name, color}) => [getThemeColor(color).slice(1), name])")
    state_by_color = {tuple(bytes.fromhex(color)): name for color, name in colors}
    starts_s = 15 + 15 * np.arange(len(day_states))
    for column, (start_s, end_s) in zip(
        columns, itertools.pairwise(np.linspace(0, DAY_S, len(columns) + 1)), strict=True
    ):
        overlaps_s = np.minimum(starts_s + 15, end_s) - np.maximum(starts_s, start_s)
        durations_s = Counter()
        for index in np.flatnonzero(overlaps_s > 0):
            durations_s[day_states[index]] += overlaps_s[index]
        (shown,) = {state_by_color[color] for color in map(tuple, column.tolist()) if color in state_by_color}
        assert durations_s[shown] == pytest.approx(max(durations_s.values()), abs=0.01)


def test_the_layout_holds_at_every_width_and_in_both_themes(browser, report_url):
    with open_page(browser, report_url, PHONE) as page:
        for width in (320, 480, 830, 1440):
            page.set_viewport_size({"width": width, "height": 640})
            assert list_layout_faults(page) == []
        light_pixels = read_pixels(page, "#reasons .chart canvas")
        assert not is_dark(page)
        page.emulate_media(color_scheme="dark")
        wait_for_frame(page)
        assert is_dark(page)
        assert max(read_pixels(page, "#reasons .chart canvas")[-40:-37]) < 128 < min(light_pixels[-40:-37])


def test_a_print_is_light_fits_a4_and_has_unstretched_charts(browser, tmp_path):
    classes = [f"uncharacteristic{index}" for index in range(9)]
    rows = [
        row | {"state": classes[0], **{f"p_{name}": 1 / 9 for name in classes}} for row in create_rows(["stress"] * 39)
    ]
    spans = [Span(60 * index, 60 * index + 60, name) for index, name in enumerate(classes)]
    recording = dataclasses.replace(RECORDING, name="subject_0123_left_wrist_second_visit_export.zip")
    (tmp_path / "a.html").write_text(Report(recording, rows, classes, 15, "m", spans=spans).render_html())
    with open_page(browser, (tmp_path / "a.html").as_uri(), PHONE, color_scheme="dark") as page:
        assert list_layout_faults(page) == []
        page.evaluate("addEventListener('beforeprint', () => (window.printedWidth = getPlotBox().width))")
        assert page.pdf(format="A4").startswith(b"%PDF")
        assert page.evaluate("printedWidth") > 600
        assert (list_layout_faults(page), is_dark(page)) == ([], True)

        page.set_viewport_size({"width": round(186 / 25.4 * 96), "height": 1000})  # A4 within its margins
        page.emulate_media(media="print")
        assert (list_layout_faults(page), is_dark(page)) == ([], False)
        expect(page.get_by_role("button")).to_have_count(0)


def test_one_window_of_flat_empty_and_unusual_signals_is_drawn(browser, tmp_path):
    values = {
        "bvp": np.zeros(30 * 64),
        "eda": np.r_[np.inf, np.nan, np.ones(30 * 64 - 2)],
        "ecg": RECORDING.signals["bvp"].values[: 30 * 64],
        "temp": np.full(30 * 64, np.nan),
        "hr": np.empty(0),
        "page": np.r_[3e38, -3e38, np.arange(30 * 64 - 2)],
    }
    recording = Recording("odd", {name: Signal(samples, 64) for name, samples in values.items()})
    (tmp_path / "a.html").write_text(Report(recording, create_rows(["unknown"]), CLASSES, 600, "m").render_html())
    with open_page(browser, (tmp_path / "a.html").as_uri()) as page:
        expect(page.locator(".trace b")).to_have_text(["Skin conductance", "Pulse", "ECG", "page"])
        page.locator("#lanes").focus()
        press_keys(page, "End", *"+" * 5, "ArrowLeft")
        expect(page.locator("#readout")).to_contain_text("unknown: too much movement")
        assert page.errors == []

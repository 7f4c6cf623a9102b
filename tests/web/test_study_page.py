"""`pulsegate report DATASET`."""

from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import pulsegate
from pulsegate.report import study_figures
from pulsegate.synthetic import synthetic_recording
from support.browser import MARKUP, PHONE, open_page
from support.cli import get_cli_error, run_cli
from support.e4 import write_e4
from support.eda import replace_segment

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory, lines = tmp_path_factory.mktemp("study") / "lab", ["subject,file,start,end,label,phase"]
    for seed, name in enumerate(["ann", MARKUP, "cy"]):
        recording = synthetic_recording(600, seed)[0]
        if name == "cy":
            recording = replace_segment(replace_segment(recording, "eda", 0, 390, 600), "bvp", 0, 390, 600)
        write_e4(recording, directory / f"{seed}.zip")
        lines += [f"{name},{seed}.zip,{span}" for span in ("0,300,neutral,sit", f"400,600,stress,{MARKUP}")]
    (directory / "labels.csv").write_text("\n".join(lines))
    return directory


@pytest.fixture(scope="module")
def page(browser, lab):
    path = lab.with_name("study.html")
    assert run_cli("report", lab, "--rest", "neutral", "-o", path).exit_code == 0
    assert str(lab.parent) not in path.read_text()
    return open_page(browser, path.as_uri(), PHONE)


def test_the_worst_recording_comes_first_and_names_stay_text(page):
    assert page.locator("#usable thead th").all_inner_texts() == ["Subject", "All", "sit", MARKUP]
    assert page.locator("#usable tbody tr").first.inner_text().split() == ["cy", "61%", "100%", "0%"]
    assert (page.locator("img").count(), page.errors, len(page.requested_urls)) == (0, [], 1)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_saved_figure_has_a_line_for_each_subject_at_the_summarys_values(page, lab):
    with page.expect_download() as download:
        page.click("[data-column=heart_rate_bpm] button")
    assert download.value.suggested_filename == "heart_rate_bpm.svg"
    root = ElementTree.parse(Path(download.value.path())).getroot()
    paths = {group.get("data-subject"): group[1].get("d") for group in root.iterfind(".//*[@data-subject]")}
    assert {name: path.count("L") for name, path in paths.items()} == {"ann": 1, MARKUP: 1, "cy": 0}
    ticks = [
        (float(text.get("y")) - 4, float(text.text)) for text in root.iterfind("{*}text[@x='68']") if text.text != "n"
    ]
    ys = [float(point.split()[1]) for point in paths["ann"].split("L")]
    expected = pulsegate.summarize_dataset(lab).query("wearer == 'ann'").heart_rate_bpm
    np.testing.assert_allclose(np.polyval(np.polyfit(*np.transpose(ticks), 1), ys), expected, atol=0.1)


def test_the_page_has_probabilities_changes_and_methods(page):
    assert page.locator("[data-column=p_stress], [data-column=change_rmssd_ms]").count() == 2
    methods = page.inner_text("#methods")
    for text in (f"pulsegate {version('pulsegate')}", "3 subjects", "by phase", "one every 15 s", "“neutral”"):
        assert text in methods


def test_options_of_one_recording_are_rejected(lab, tmp_path):
    assert "is a study" in get_cli_error("report", lab, "--rest", "0:300", "-o", tmp_path / "out.html")


@pytest.mark.parametrize("value", [0.0, -3.0, 33.25])
def test_a_constant_measure_lies_on_its_axis(value):
    figure = study_figures.build_figure("sdnn_ms", "SDNN", np.full((1, 1), value), ["ann"], ["sit"])
    assert len(figure.ticks) >= 2
    assert study_figures.TOP <= figure.groups[0].quartiles_y[1] <= study_figures.BOTTOM

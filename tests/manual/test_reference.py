"""The reference pages against the code: links, options, examples and the definitions of features."""

import re
import shlex

import click
import numpy as np
import pytest

from pulsegate.cli.main import main
from pulsegate.features import bvp_features, eda_features
from pulsegate.models.frontends import decision_fusion, early_fusion, stacking
from pulsegate.models.frontends.default_features import FEATURE_NAMES
from pulsegate.synthetic import synthetic_recording
from support.cli import run_cli
from support.manual import ROOT, list_blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FEATURES = (ROOT / "docs/features.md").read_text()
MAX_WORD_COUNT = 19_800


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in PAGES) <= MAX_WORD_COUNT


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_has_a_target(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


def test_the_readme_links_to_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text())) == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_on_a_page_has_the_options_that_it_is_given(page):
    for arguments in re.findall(r"(?m)(?:^|\$ |`)pulsegate ([a-z][^`|#\n]*)", "".join(list_code(page))):
        command, words = main, arguments.split()
        while isinstance(command, click.Group) and words:
            command = command.get_command(click.Context(command), words.pop(0))
        assert command, arguments
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if re.fullmatch(r"--?[a-z][\w-]*", word)} <= options, arguments


def list_code(page):
    return re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL)


@pytest.mark.slow
def test_the_examples_run_on_the_walkthroughs_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_cli("demo", "--write", ".")
    for name in ("predict", "measure", "summarize"):
        for line in "".join(list_blocks(f"docs/{name}.md", "sh")).splitlines():
            result = run_cli(*shlex.split(line)[1:])
            assert result.exit_code == 0, result.stderr
    (example,) = list_blocks("docs/python.md", "python")
    exec(example, variables := {})
    assert variables["parts"].shape == (3, 960, 3)


def test_every_feature_of_the_default_model_is_defined_with_its_horizons():
    families = re.findall(r"(?ms)^- `(\w+\.\w+)`, over ([\d, ]+) s: (.*?)(?=^-|^$)", FEATURES)
    names = []
    for family, horizons, definitions in families:
        horizons_s = [int(horizon) for horizon in horizons.split(",")]
        module = eda_features if family.startswith("eda") else bvp_features
        expected_s = module._BREATHING_HORIZONS_S if "breathing" in family else module._HORIZONS_S
        assert horizons_s == expected_s.ravel().tolist()
        first_indices = map(int, re.findall(r"\((\d+)\)", definitions))
        names += [f"{family}.{first + offset}" for first in first_indices for offset in range(len(horizons_s))]
    assert names == list(FEATURE_NAMES)


@pytest.mark.parametrize(
    ("recipe", "front_end"),
    [
        ("early-fusion", early_fusion.FrontEnd(("bvp", "eda"))),
        ("stacking", stacking.FrontEnd(("bvp", "eda", "temp", "acc"), ())),
        ("decision-fusion", decision_fusion.FrontEnd(("bvp", "eda", "temp"))),
    ],
)
def test_every_feature_of_a_classic_recipe_is_defined(recipe, front_end):
    definitions = re.search(rf"(?ms)^- \*\*`{recipe}`\*\*(.*?)(?=^-|^$)", FEATURES)[1]
    inputs = front_end.compute_inputs(synthetic_recording(60)[0], np.array([60]), None)
    assert set(re.findall(r"`(\w+)`", definitions)) == {name.partition(".")[2] for name in inputs}

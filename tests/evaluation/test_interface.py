"""Training and evaluation from Python."""

import pandas as pd
import pytest

import pulsegate
import pulsegate_model
from support.cli import run_cli

pytestmark = pytest.mark.slow


def test_one_call_trains_and_one_evaluates_with_the_sheets_columns(own_copy, tmp_path):
    for path in own_copy.rglob("labels.csv"):
        sheet = pd.read_csv(path)
        sheet.assign(Phase=[f"00{index}" for index in sheet.index], quality="good").to_csv(path, index=False)
    model = pulsegate_model.train(own_copy, "early-fusion:tree")
    model.save(tmp_path / "tree.pgm")
    with pytest.warns(pulsegate.PulsegateWarning, match="was trained on"):
        report = pulsegate_model.evaluate(own_copy, model=tmp_path / "tree.pgm", jobs=1)
    result = run_cli("evaluate", own_copy, "--model", tmp_path / "tree.pgm", "--jobs", 1, "--rows", tmp_path / "a.xlsx")
    assert result.stdout == f"{report!r}\n"
    assert report.scores["unseen_wearers"] is False
    rows = report.rows
    assert rows.columns[-2:].tolist() == ["phase", "sheet_quality"]
    assert rows.groupby("phase").label.nunique().tolist() == [1] * len(sheet)
    pd.testing.assert_frame_equal(
        pd.read_excel(tmp_path / "a.xlsx", dtype={"phase": str}), rows, atol=1e-4, check_dtype=False
    )

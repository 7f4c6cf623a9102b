"""Held-out predictions as a table."""

from collections.abc import Sequence

import numpy as np

from pulsegate.readers.label_sheets import Trial
from pulsegate.readers.study.dataset import name_sheet_columns
from pulsegate.signals.labels import NOT
from pulsegate.signals.windows import WINDOW_S
from pulsegate.writers.rows import Row, list_columns
from pulsegate_model.datasets.study import Study
from pulsegate_model.evaluation.predictions import NO_REST, PERSONALIZED, REST
from pulsegate_model.evaluation.run import Evaluation


def list_rows(study: Study, evaluations: Sequence[Evaluation], with_rest: bool) -> tuple[list[Row], list[str]]:
    """The rows and their columns: recipe, subject, recording, true label, those of `predict`, then the sheet's own."""
    classes = np.array(study.windows.classes)
    columns = ["recipe", "wearer", "recording", "label", *list_columns(study.windows.classes)]
    trials = [trial for labeled in study.recordings for trial in labeled.trials]
    sheet_columns = name_sheet_columns((name for trial in trials for name in trial.columns), columns)
    table = []
    for evaluation in evaluations:
        windows, rows_by_condition = evaluation.predictions.windows, evaluation.predictions.rows
        rows = rows_by_condition[REST] if with_rest else rows_by_condition.get(PERSONALIZED, rows_by_condition[NO_REST])
        for index in np.lexsort((windows.ends_s, windows.session)):
            if rows[index]:
                allowed, labeled = windows.allowed[index], study.recordings[windows.session[index]]
                identifiers = {
                    "recipe": evaluation.name,
                    "wearer": str(windows.subject[index]),
                    "recording": labeled.recording.name,
                    "label": str(classes[allowed][0] if allowed.sum() == 1 else NOT + classes[~allowed][0]),
                }
                cells = _find_main_trial(labeled.trials, windows.ends_s[index]).columns
                table.append(identifiers | rows[index] | {sheet_columns[name]: cells[name] or None for name in cells})
    return table, [*columns, *sheet_columns.values()]


def _find_main_trial(trials: Sequence[Trial], end_s: int) -> Trial:
    """The trial that covers most of the window."""
    return max(trials, key=lambda trial: min(trial.end_s, end_s) - max(trial.start_s, end_s - WINDOW_S))

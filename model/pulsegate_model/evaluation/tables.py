"""Evaluations as tables for a terminal."""

from collections.abc import Iterator, Sequence

from pulsegate.writers.tables import format_table
from pulsegate_model.evaluation.results import Result
from pulsegate_model.evaluation.run import Evaluation

_SCORE_HEADINGS = {
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "precision": "precision",
    "recall": "recall",
    "auroc": "AUROC",
    "calibration_error": "calibration error",
    "unknown": "unknown",
}
_LEGEND = "The columns after `unknown` are accuracies."
_COMPARISON_HEADINGS = {
    "float": "float",
    "with_motion_gate": "motion gate",
    "majority": "majority",
    "clock": "clock",
    "no_neutral": "no neutral",
    "later_rest": "later rest",
    "personalized": "personalized",
}


def format_title(evaluation: Evaluation, result: Result) -> str:
    caution = "" if evaluation.split.unseen_subjects else " (NOT what a new subject gets)"
    rest = "with a rest" if result["rest"] else "no rest"
    return f"task {result['task']}, {rest}, {evaluation.split.description}{caution}"


def format_evaluation(evaluation: Evaluation, result: Result) -> str:
    """All scores of one evaluation, with `result` in detail. Scores are in percent."""
    pooled = [
        {"score": label, "pooled": _format_percent(result[name]), "95% interval": _format_interval(result, name)}
        for name, label in _SCORE_HEADINGS.items()
    ]
    classes = [
        {"class": name, **{key: _format_percent(value) for key, value in scores.items()}}
        for name, scores in result["per_class"].items()
    ]
    subjects = [
        {"wearer": name, "windows": str(scores["windows"])}
        | {_SCORE_HEADINGS[key]: _format_percent(scores[key]) for key in _SCORE_HEADINGS}
        for name, scores in result["per_wearer"].items()
    ]
    tasks = [
        {"study": other["study"], "task": other["task"], "rest": "yes" if other["rest"] else "no"}
        | _format_summary(other)
        for other in evaluation.results
    ]
    counts = (
        f"{result['windows']:,} windows of {len(subjects)} subjects, on {evaluation.predictions.backend}; in percent"
    )
    return "\n\n".join(
        [
            f"{evaluation.name}: {format_title(evaluation, result)}\n{counts}",
            *map(_format_records, (pooled, classes, subjects)),
            f"Every task. {_LEGEND}\n{_format_records(tasks)}",
            *_format_stress_tables(evaluation.results),
        ]
    )


def _format_stress_tables(results: Sequence[Result]) -> Iterator[str]:
    """How the threshold of stress holds in each study, and any personalized scores."""
    results = [result for result in results if result["task"] == "stress" and not result["rest"]]
    if results:
        rows = [{"study": result["study"]} | _format_detection(result) for result in results]
        yield f"The threshold of stress, with no rest. `unknown` counts as an error.\n{_format_records(rows)}"
    rows = [
        {"study": result["study"], "AUROC": _format_percent(personalized["auroc"])}
        | _format_detection(personalized)
        | {name.replace("_", " "): _format_error_pair(personalized[name]) for name in ("calm_only", "stress_only")}
        for result in results
        if (personalized := result.get("personalized"))
    ]
    if rows:
        yield (
            "Personalized, which looks ahead. The last two columns are the errors on segments that were personalized\n"
            f"on themselves, with the plain model's in brackets.\n{_format_records(rows)}"
        )


def _format_detection(result: Result) -> dict[str, str]:
    calm_recall, stress_recall = (scores["recall"] for scores in result["per_class"].values())
    has_both = None not in (calm_recall, stress_recall)
    return {
        "stress found": _format_percent(stress_recall),
        "false alarms": _format_percent(None if calm_recall is None else 1 - calm_recall),
        "balanced accuracy": _format_percent((calm_recall + stress_recall) / 2 if has_both else None),
        "calibration error": _format_percent(result["calibration_error"]),
    }


def _format_error_pair(pair: Result) -> str:
    if len(pair) < 2:
        return "-"
    personalized, plain = (_format_percent(1 - pair[key]["accuracy"]) for key in ("personalized", "plain"))
    return f"{personalized} ({plain})"


def format_comparison(evaluations: Sequence[Evaluation], results: Sequence[Result]) -> str:
    rows = [
        {"recipe": evaluation.name} | _format_summary(result)
        for evaluation, result in zip(evaluations, results, strict=True)
    ]
    return f"{format_title(evaluations[0], results[0])}\nIn percent. {_LEGEND}\n\n{_format_records(rows)}"


def _format_summary(result: Result) -> dict[str, str]:
    comparisons = result | result["controls"]
    return {
        "windows": str(result["windows"]),
        "accuracy": _format_percent(result["accuracy"]),
        "95% interval": _format_interval(result, "accuracy"),
        **{_SCORE_HEADINGS[name]: _format_percent(result[name]) for name in ("macro_f1", "auroc", "unknown")},
        **{
            label: _format_percent(comparisons[name]["accuracy"]) if name in comparisons else "-"
            for name, label in _COMPARISON_HEADINGS.items()
        },
    }


def _format_percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f}"


def _format_interval(result: Result, name: str) -> str:
    low, high = result["intervals"].get(name, (None, None))
    return "-" if low is None else f"{_format_percent(low)} to {_format_percent(high)}"


def _format_records(rows: Sequence[dict[str, str]]) -> str:
    """Columns that are empty throughout are left out."""
    columns = [[name, *(row[name] for row in rows)] for name in rows[0] if any(row[name] != "-" for row in rows)]
    return format_table(list(zip(*columns, strict=True)))

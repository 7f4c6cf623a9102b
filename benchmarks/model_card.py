"""The model card's figures for a new study: each is left out in turn, and tested with both signals and with each."""

from timing import get_data_directory, print_table

# isort: split
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from pulsegate import Model, PulsegateWarning
from pulsegate.models.classifiers import compute_softmax
from pulsegate.models.frontends.default import FrontEnd
from pulsegate.readers.study.signal_store import select_signals
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.datasets.study import LabeledRecording, Study, open_study
from pulsegate_model.evaluation.predictions import NO_REST, REST, Predictions, predict_windows
from pulsegate_model.evaluation.results import Result, compute_results
from pulsegate_model.evaluation.splits import make_split
from pulsegate_model.recipes.registry import build_recipe
from pulsegate_model.training.preparation import prepare_examples

TESTED = ("wesad", "stress-predict", "campanella", "cogwear.zip")
ONE_SIGNAL = ("noneeg", "galaxyppg")  # only trained on
ADAPTATION_SUBJECTS, ADAPTATION_DRAWS = 3, 3

HEADERS = {
    "A study left out": ("AUROC", "stress found", "false alarms", "balanced accuracy", "calibration error", "unknown"),
    "With a rest": ("AUROC", "balanced accuracy"),
    "Personalized": ("AUROC", "balanced accuracy", "calm-only errors", "plain", "stress-only errors", "plain"),
    "Calm windows called amusement or meditation": ("no rest", "rest"),
    "Adapted with three subjects": tuple(
        f"{score}, {name}" for score in ("AUROC", "balanced accuracy") for name in ("as it is", "scratch", "adapted")
    ),
}
Tables = dict[str, dict[str, dict[str, Sequence[float]]]]  # by title, signals and study


def fit_default(examples: Examples, base: Model | None = None) -> Model:
    return build_recipe("default", (), base).fit(examples, 0, lambda _: None).model


def keep_signal(labeled: LabeledRecording, name: str) -> LabeledRecording:
    """As from a device with that sensor alone, and with no rest."""
    recording, *references = (select_signals(one, {name: name}) for one in (labeled.recording, *labeled.references))
    return replace(labeled, recording=recording, references=tuple(references), rest=None, later_rest=None)


def get_rates(result: Result) -> tuple[float, float, float]:
    """The fraction of stress found, the fraction of calm not called calm, and the balanced accuracy."""
    calm_recall, stress_recall = (scores["recall"] for scores in result["per_class"].values())
    return stress_recall, 1 - calm_recall, (calm_recall + stress_recall) / 2


def add_results(tables: Tables, signals: str, study: Study, predictions: Predictions) -> None:
    for result in compute_results(study, predictions):
        if result["task"] != "stress":
            continue
        if result["rest"]:
            tables["With a rest"][signals][result["study"]] = result["auroc"], get_rates(result)[2]
            continue
        scores = [result["auroc"], *get_rates(result), result["calibration_error"], result["unknown"]]
        tables["A study left out"][signals][result["study"]] = scores
        if personalized := result.get("personalized"):
            errors = [
                1 - personalized[control].get(key, {"accuracy": np.nan})["accuracy"]
                for control in ("calm_only", "stress_only")
                for key in ("personalized", "plain")
            ]
            scores = [personalized["auroc"], get_rates(personalized)[2], *errors]
            tables["Personalized"][signals][result["study"]] = scores


def measure_phantom_states(predictions: Predictions) -> list[float]:
    is_calm = ~predictions.windows.allowed[:, predictions.windows.classes.index("stress")]
    fractions = []
    for condition in (NO_REST, REST):
        states = [row["state"] for row in predictions.rows[condition][is_calm] if row]
        fractions.append(float(np.isin(states, ["amusement", "meditation"]).mean()) if states else np.nan)
    return fractions


def score_examples(model: Model, examples: Examples) -> tuple[float, float]:
    """AUROC and balanced accuracy for stress from the quantized model, on usable windows other than meditation."""
    examples = examples[examples.labels != examples.classes.index("meditation")]
    assert isinstance(model.front_end, FrontEnd)
    with model.classifier.open() as session:
        logits = session.run(model.front_end.convert_features(examples.inputs["features"], None))["logits"]
    stress_index = examples.classes.index("stress")
    is_stress, p_stress = examples.labels == stress_index, compute_softmax(logits)[:, stress_index]
    return roc_auc_score(is_stress, p_stress), balanced_accuracy_score(is_stress, p_stress > 0.5)


def compare_adaptation(base: Model, examples: Examples) -> list[float]:
    """Train on a few random subjects of the left-out study, and test on its other subjects."""
    rng, scores = np.random.default_rng(0), []
    for _ in range(ADAPTATION_DRAWS):
        is_training = np.isin(examples.subject, rng.choice(np.unique(examples.subject), ADAPTATION_SUBJECTS, False))
        models = base, fit_default(examples[is_training]), fit_default(examples[is_training], base)
        scores.append([score_examples(model, examples[~is_training]) for model in models])
    return np.mean(scores, axis=0).T.ravel().tolist()


def print_tables(tables: Tables) -> None:
    for title, header in HEADERS.items():
        rows = []
        for signals, by_study in tables[title].items():
            means = {"mean": np.nanmean(list(by_study.values()), axis=0)} if len(by_study) > 1 else {}
            for name, scores in (by_study | means).items():
                rows.append((f"{signals}, {name}", *("" if np.isnan(s) else f"{100 * s:.1f}" for s in scores)))
        print(f"{title}, in percent\n")
        print_table(("", *header), rows)


def main() -> None:
    warnings.simplefilter("ignore", PulsegateWarning)
    directory = get_data_directory()
    study = open_study([directory / name for name in TESTED + ONE_SIGNAL], ["bvp", "eda"], personalize=True)
    examples = prepare_examples(study, build_recipe("default", ()).front_end)
    indices = study.windows.find_indices(examples)
    is_testable = np.isin(study.windows.study, [dataset.name for dataset in study.datasets[: len(TESTED)]])
    tables: Tables = defaultdict(lambda: defaultdict(dict))
    for fold in make_split("study", study, is_testable, 0).folds:
        name, model = study.windows.study[fold.test][0], fit_default(examples[fold.train[indices]])
        recordings = [replace(one, later_rest=None) for one in study.recordings if one.windows.study[0] == name]
        for signals in ("both", "bvp", "eda"):
            tested = recordings if signals == "both" else [keep_signal(labeled, signals) for labeled in recordings]
            predictions = predict_windows(model, tested, None)
            add_results(tables, signals, study, predictions)
            if name != "WESAD":
                phantom_fractions = measure_phantom_states(predictions)
                tables["Calm windows called amusement or meditation"][signals][name] = phantom_fractions
        tables["Adapted with three subjects"]["both"][name] = compare_adaptation(model, examples[fold.test[indices]])
        if name == "CogWear":
            watch = open_study(
                [directory / "cogwear.zip"], ["bvp=watch_bvp"], model_classes=model.classes, personalize=True
            )
            add_results(tables, "Galaxy Watch alone", watch, predict_windows(model, watch.recordings, None))
    print_tables(tables)


if __name__ == "__main__":
    main()

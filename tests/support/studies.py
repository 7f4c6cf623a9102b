"""Small generated studies, and a recipe that trains in a millisecond."""

import json
import os
import signal
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from pulsegate.cli.main import main
from pulsegate.models.frontends import FrontEnd
from pulsegate.models.model import Model
from pulsegate.synthetic import synthetic_recording
from pulsegate_model.recipes.base import Fitted
from support.e4 import write_e4


def write_study(directory, subjects=4, seconds=1080, first_seed=0):
    """Subjects P1, P2, ..., each with six minutes of neutral, stress and meditation."""
    for number in range(1, subjects + 1):
        recording, spans = synthetic_recording(seconds, first_seed + number)
        write_e4(recording, directory / f"P{number}" / "e4.zip")
        write_labels(directory / f"P{number}", [(span.start_s, span.end_s, span.label) for span in spans])
    return directory


def write_labels(directory, spans):
    (directory / "labels.csv").write_text("start_s,end_s,label\n" + "".join(f"{a},{b},{c}\n" for a, b, c in spans))


def run_cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def run_json(*arguments):
    result = run_cli(*arguments, "--json", "--jobs", 1)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@dataclass(frozen=True)
class Levels(FrontEnd):
    """A front end: each window's SCL and BVP amplitude, and their change from the rest."""

    signals = ("bvp", "eda")

    def summarize_rest(self, recording, ends_s):
        return {"levels": self._compute_levels(recording, ends_s).mean(axis=0)}

    def compute_inputs(self, recording, ends_s, baseline):
        levels = self._compute_levels(recording, ends_s)
        return {"levels": levels, "change": levels - baseline["levels"] if baseline else 0 * levels}

    def _compute_levels(self, recording, ends_s):
        eda, bvp = (recording.signals[name].windows(ends_s, 30) for name in ("eda", "bvp"))
        return np.log(np.column_stack([eda.mean(axis=1), bvp.std(axis=1)]))


@dataclass(frozen=True)
class Nearest:
    """A classifier, and its own session: the class of the nearest training window."""

    points: np.ndarray
    allowed: np.ndarray
    outputs = ("logits",)
    backend = "numpy"

    @contextmanager
    def open(self, backend=None):
        yield self

    def run(self, inputs, rest=None):
        nearest = np.linalg.norm(inputs["levels"][:, None] - self.points, axis=2).argmin(axis=1)
        return {"logits": 5.0 * self.allowed[nearest] + inputs["change"][:, :1] * np.arange(self.allowed.shape[1]) / 10}


@dataclass(frozen=True)
class Memorizer:
    """A recipe that memorizes its training windows, so that any leak shows."""

    front_end: Levels = field(default_factory=Levels)
    trains_on_pairs = False

    def fit(self, examples, seed, progress):
        classifier = Nearest(examples.inputs["levels"], examples.allowed)
        return Fitted(Model(examples.classes, self.front_end, classifier), {"loss": [1.0, 0.5]})


@dataclass(frozen=True)
class KillsItsWorkerOnce(Memorizer):
    """The first process to train without the third subject dies in the middle of it."""

    marker: Path = Path()

    def fit(self, examples, seed, progress):
        if not any(name.endswith("P3") for name in examples.subject) and not self.marker.exists():
            self.marker.write_text(str(os.getpid()))
            kill_this_process()
        return super().fit(examples, seed, progress)


def kill_this_process():
    os.kill(os.getpid(), signal.SIGKILL)

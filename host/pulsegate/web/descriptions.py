"""How signals, states, labels and quality flags are worded and drawn."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TypedDict

from pulsegate.features.quality import OK, QUALITY_FLAGS
from pulsegate.writers.rows import UNKNOWN

SIGNALS = {  # title and unit, in the order of the report's charts
    "eda": ("Skin conductance", "µS"),
    "bvp": ("Pulse", ""),
    "ecg": ("ECG", ""),
    "acc": ("Acceleration", "g"),
    "temp": ("Skin temperature", "°C"),
    "resp": ("Respiration", ""),
    "hr": ("Heart rate from the device", "beats/min"),
}
_QUALITY_TEXTS = {  # title and advice
    "gap": (
        "samples are missing",
        "Check the sensor's battery and connection. States resume with the first whole window.",
    ),
    "no_pulse": (
        "no pulse can be found",
        "Fasten the sensor snugly against the skin, and shield it from bright light.",
    ),
    "no_contact": (
        "the sensor is off the skin",
        "Make sure that both electrodes touch the skin, and tighten the band.",
    ),
    "motion": ("too much movement", "Sit still and rest the arm. After exercise, states resume within a few minutes."),
}
_FIXED_STYLES = {"neutral": 0, "stress": 1, "amusement": 2, "meditation": 3}  # whatever the order of the classes
# As in theme.css and charts.js. The counts are coprime, so that 72 categories all look different.
_COLOR_COUNT, _PATTERN_COUNT = 9, 8
_UNKNOWN_PATTERN = 7


class Category(TypedDict):
    name: str
    title: str
    color: str  # a custom property of theme.css
    pattern: int  # an index into PATTERNS of charts.js
    advice: str


def describe_categories(names: Iterable[str], classes: Sequence[str]) -> list[Category]:
    """Give each name a color and a pattern of its own. One that is among `classes` is drawn as that class."""
    names = list(names)
    free_styles = itertools.count(len(_FIXED_STYLES))
    keys = dict.fromkeys(name.casefold() for name in (*classes, *names))
    styles = {key: _FIXED_STYLES[key] if key in _FIXED_STYLES else next(free_styles) for key in keys}
    return [
        Category(
            name=name, title=name, color=f"series-{style % _COLOR_COUNT}", pattern=style % _PATTERN_COUNT, advice=""
        )
        for name in names
        for style in [styles[name.casefold()]]
    ]


def describe_states(classes: Sequence[str]) -> list[Category]:
    """Describe `classes`, followed by `unknown`."""
    unknown = Category(name=UNKNOWN, title=UNKNOWN, color=UNKNOWN, pattern=_UNKNOWN_PATTERN, advice="")
    return [*describe_categories(classes, classes), unknown]


def describe_quality_flags() -> list[Category]:
    """Describe `ok`, followed by each reason for `unknown`."""
    categories = [Category(name=OK, title="good signal", color="good", pattern=0, advice="")]
    for index, name in enumerate(flag for flag in QUALITY_FLAGS if flag != OK):
        title, advice = _QUALITY_TEXTS[name]
        categories.append(Category(name=name, title=title, color=f"reason-{index}", pattern=index + 1, advice=advice))
    return categories

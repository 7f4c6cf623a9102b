"""Recognize a signal, its unit and its variant in the label of a column or channel. It needs no NumPy."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from pulsegate.readers.unit_names import RATE_UNITS, is_unit_of, normalize_unit

TIME = "time"
AXES = ("acc_x", "acc_y", "acc_z")

_ALIASES = {
    TIME: "t timestamp timestamps times datetime unixtime unixtimestamp timestampunix epoch elapsed elapsedtime utc ts",
    "bvp": "ppg pleth plet plethysmograph plethysmogram pulse bloodvolumepulse photoplethysmogram",
    "eda": "gsr sc scl skin conductance skinconductance electrodermalactivity galvanicskinresponse resistance "
    "skinresistance",
    "temp": "temperature skt skintemp skintemperature",
    "acc": "accel acceleration accelerometer",
    **{f"acc_{axis}": f"a{axis} acc{index}" for index, axis in enumerate("xyz")},
    "ecg": "ekg ii mlii leadii electrocardiogram",
    "resp": "rsp respiration respiratory breathing",
    "hr": "heartrate pulserate",
    "air_temp": "airtemperature",
    **dict.fromkeys(("humidity", "co2", "voc", "light", "noise", "pressure", "uv"), ""),
}
_SIGNALS = {alias: name for name, aliases in _ALIASES.items() for alias in (name.replace("_", ""), *aliases.split())}
_LED_PENALTIES = {"green": 10, "ir": 12, "infrared": 12, "red": 14}  # optical sensors name columns by color alone
_UNITS_AS_TIME = ("seconds", "sec", "secs", "ms", "msec", "millis", "milliseconds", "micros")
# In a longer label these aliases would mean something else, as in skin_temp or session_ii.
_STANDALONE_ALIASES = ("t", "ts", "sc", "skin", "ii", "ax", "ay", "az", "uv", "utc", "epoch")
# A label with one of these words holds something that was computed from the signal, or describes it.
_DERIVED_WORDS = re.compile(
    r"rate|hr|hrv|bpm|ibi|rr|ppi|to|alg|peaks?|onsets?|offsets?|troughs?|beats?|phase|phasic|scr|response|driver|amplitude|"
    r"quality|sqi|status|range|flag|valid|mask|artifacts?|noise|ambient|gain|mean|std|sd|var|min|max|delta|diff|"
    r"differentiated|derivative|zscore|norm|normalized|features?|spo|sat|ox|count|events?|markers?|trigger|ttl|pressure|"
    r"width|reaction|start|end|duration|interval|air|room|board|bmp|cpu|battery|gyro"
)
_PROCESSED_WORDS = {"clean", "cleaned", "filt", "filtered", "processed", "smooth", "smoothed", "tonic", "formatted"}
# The words that may follow a signal's name in a column's label, by how much each lowers the column's priority.
_QUALIFIERS = {
    **dict.fromkeys(("green", "grn", "g", "cal", "calibrated", "sensor", "device", "ii", "ll", "ra"), -1),
    **dict.fromkeys(
        "raw signal data value values wave waveform wv skin wrist finger left right a c ch channel lead ln x y z adc "  # noqa: SIM905
        "unix utc sync local since".split(),
        0,
    ),
    **dict.fromkeys(("ir", "infrared", "wr", "chest", "la", "vx", "rl", "phone", "system", "host"), 1),
    **dict.fromkeys(("red", "r", "blue", "uncal"), 2),
}
_BIOPAC_AMPLIFIER = re.compile(r"( - |, [XY], )([A-Z]{3}\d{3}[A-Z]|[A-Z\d]+-R)\b")  # as in `EDA - GSR100C`
_TIME_PREFIXES = {"local", "unix", "utc", "system", "sensor", "device", "phone", "sample", "relative", "date", "lsl"}


class LabelMatch(NamedTuple):
    signal: str | None
    unit: str = ""  # normalized
    is_processed: bool = False  # filtered or decomposed
    penalty: int = 0  # among labels of one signal, the lowest is preferred


def split_words(label: str) -> list[str]:
    """Lower-case words. Digits are words of their own, and so are the parts of a camel-case name."""
    label = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", label))
    return re.findall(r"[^\W\d_]+|\d+", label.casefold())


def is_same_label(label: str, other: str) -> bool:
    return "".join(split_words(label)) == "".join(split_words(other))


def _split_brackets(label: str) -> tuple[str, list[str]]:
    """The text before any brackets, and the content of each pair."""
    name, *_ = re.split(r"[(\[]", label, maxsplit=1)
    return name, re.findall(r"[(\[]((?:[^()\[\]]|\([^()]*\))*)[)\]]", label[len(name) :])


def matches_label(label: str, requested: str) -> bool:
    """Whether a user means this label, perhaps without the unit in its brackets."""
    return is_same_label(requested, label) or is_same_label(requested, _split_brackets(label)[0])


def parse_unit(label: str, signal: str) -> str:
    """The unit that a label gives for `signal`, as in `EDA (µS)`, `gsr_kohm` or `millis`."""
    name, brackets = _split_brackets(label)
    words = split_words(name)
    endings = ["".join(words[-count:]) for count in (2, 1) if len(words) > count or signal == TIME]
    if unit := next((text for text in (*brackets, *endings) if is_unit_of(signal, text)), ""):
        return normalize_unit(unit)
    if signal == "eda" and "resistance" in words and not brackets:
        return "resistance"  # which is no unit, so that the values are not taken for a conductance
    # A time column's brackets may describe its format, and any column's its variant.
    is_variant = not brackets or signal == TIME or set(split_words(brackets[0])) <= {*_QUALIFIERS, *_PROCESSED_WORDS}
    return "" if is_variant else normalize_unit(brackets[0])


@lru_cache(maxsize=4096)
def identify_label(label: str, is_free_text: bool = False) -> LabelMatch:
    """The signal that a label names, if any.

    Unknown words may precede the name, as a device's do. They may follow it only if `is_free_text`, as in a file name
    or a channel's description: in a table, such a column is more often something else about the signal.
    """
    name, brackets = _split_brackets(_BIOPAC_AMPLIFIER.sub("", label[:200]))
    words = split_words(name)
    if (color := "".join(word for word in words if word not in ("led", "raw"))) in _LED_PENALTIES and not is_free_text:
        return LabelMatch("bvp", parse_unit(label, "bvp"), penalty=_LED_PENALTIES[color])
    signal, before, after = _find_signal_name(words)
    if signal is None:
        return identify_label(" ".join(brackets), True) if is_free_text and brackets else LabelMatch(None)
    unit = parse_unit(label, signal)
    if unit and (count := next((n for n in (2, 1) if normalize_unit("".join(after[-n:])) == unit), 0)):
        after = after[:-count]
    if signal in ("bvp", "ecg") and unit in RATE_UNITS:
        return LabelMatch("hr", unit, penalty=1)
    if signal == "acc" and len(axes := {"x", "y", "z"} & {*before, *after}) == 1:
        signal = f"acc_{axes.pop()}"
    elif signal == "acc" and after in (["channel", "0"], ["channel", "1"], ["channel", "2"]):
        signal = AXES[int(after[1])]
    others = [word for word in (*before, *after) if not word.isdigit()]
    if any(map(_DERIVED_WORDS.fullmatch, others)):
        return LabelMatch(None)
    others = [word for word in others if _SIGNALS.get(word) != signal]
    if any(word in _SIGNALS and word not in _STANDALONE_ALIASES for word in others):
        return LabelMatch(None)  # it names two signals, as in ppg_timestamp
    unknown_words = {*others} - {*_QUALIFIERS, *_PROCESSED_WORDS}
    if signal == TIME:
        if unknown_words - _TIME_PREFIXES and ("timestamp" not in words or unknown_words & {*after}):
            return LabelMatch(None)
    elif not is_free_text and (
        unknown_words & {*after} or (unknown_words and signal not in ("bvp", "eda", "ecg", *AXES))
    ):
        return LabelMatch(None)
    variant = {*others, *split_words(" ".join(brackets))}
    penalty = sum(_QUALIFIERS.get(word, 0) for word in {*others} | (variant & {"green", "ir", "infrared", "red"}))
    is_processed = bool(variant & _PROCESSED_WORDS)
    return LabelMatch(signal, unit, is_processed, 2 * penalty + bool(unknown_words) + ("scl" in words))


def _find_signal_name(words: list[str]) -> tuple[str | None, list[str], list[str]]:
    """The signal of the longest run of words that is an alias, and the words before and after that run."""
    if "".join(words) in _UNITS_AS_TIME:
        return TIME, [], []
    for length in range(min(len(words), 4), 0, -1):
        for start in range(len(words) - length + 1):
            alias, before, after = "".join(words[start : start + length]), words[:start], words[start + length :]
            if re.fullmatch(r"acc(el|eleration|elerometer)?[xyz]", alias):
                return f"acc_{alias[-1]}", before, after
            if match := re.fullmatch(r"(ppg|bvp|eda|gsr|ecg)(raw|green|red|ir)", alias if length == 1 else ""):
                return _SIGNALS[match[1]], before, [match[2], *after]
            if signal := _SIGNALS.get(alias):
                is_alone = not before and (not after or is_unit_of(signal, "".join(after)) or after == ["raw"])
                if is_alone or alias not in _STANDALONE_ALIASES:
                    return signal, before, after
    return None, [], []

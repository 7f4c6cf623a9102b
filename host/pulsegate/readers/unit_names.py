"""The spellings of units, and each signal's conversion factors."""

import re
import unicodedata
from functools import lru_cache

# The value of each unit in s, µS, g or °C. A signal that is not listed keeps its values.
FACTORS = {
    "time": {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600, "d": 86_400},
    "eda": {"us": 1, "ns": 1e-3, "ms": 1e3, "s": 1e6},
    "acc": {"g": 1, "mg": 1e-3, "g/64": 1 / 64, "m/s2": 1 / 9.80665},
    "temp": {"c": 1, "f": 5 / 9, "k": 1},
}
OHMS = {"ohm": 1, "kohm": 1e3, "mohm": 1e6}
RATE_UNITS = ("bpm", "1/min", "rpm")

_RESPELLINGS = (
    (r"[\s^°º()]|^deg(rees?)?|â(?=[μ°])", ""),  # â is left when UTF-8 is decoded as Latin-1
    (r"ω|ohms", "ohm"),
    (r"^(μ|micro(?!s$)|\ufffd)", "u"),
    (r"(siemens?|mhos?|sec(ond)?s?)$", "s"),
    (r"^(millis|micros|nanos)$", lambda match: {"millis": "ms", "micros": "us", "nanos": "ns"}[match[0]]),
    (r"^(milli|mega)", "m"),
    (r"^nano", "n"),
    (r"^kilo?", "k"),
    (r"^min(ute)?s?$", "min"),
    (r"^(hours?|hrs)$", "h"),
    (r"^days?$", "d"),
    (r"^(celsius|ac|dc|oc)$", "c"),  # EDF headers are ASCII, which mangles the degree sign
    (r"^fahrenheit$", "f"),
    (r"^1/64g$", "g/64"),
    (r"^m/s/s$", "m/s2"),
    (r"^(beats|breaths|b)?(/|per)min(ute)?$", "bpm"),
    (r"^(no_?units?|n/?a|none|unknown|utc|-|\?)$", ""),
)


@lru_cache(maxsize=1024)
def normalize_unit(unit: str) -> str:
    """One spelling for each unit: `µS`, `uS` and `microsiemens` all become `us`."""
    unit = unicodedata.normalize("NFKC", unit.replace("º", "°")).casefold()
    for pattern, replacement in _RESPELLINGS:
        unit = re.sub(pattern, replacement, unit)
    return unit


def get_quantity(signal: str) -> str:
    return "acc" if signal.startswith("acc_") else signal


def is_unit_of(signal: str, unit: str) -> bool:
    unit = normalize_unit(unit)
    return unit in FACTORS.get(get_quantity(signal), ("v", "mv", "uv", "au", *RATE_UNITS)) or (
        signal == "eda" and unit in OHMS
    )

import pytest

from pulsegate import PulsegateError
from pulsegate.readers.decimals import parse_number


@pytest.mark.parametrize(
    ("text", "decimal_mark", "expected"),
    [
        ("1,5", None, 1.5),
        ("0,125", ".", 0.125),
        ("1,234", ",", 1.234),
        ("1.851,5", ",", 1851.5),
        ("1,000,000", ".", 1e6),
    ],
)
def test_numbers(text, decimal_mark, expected):
    assert parse_number(text, decimal_mark) == expected


@pytest.mark.parametrize(
    ("text", "decimal_mark"), [("1,234", "."), ("1.234", ","), ("1.234", None), ("1.2.3", "."), ("1_000", ".")]
)
def test_ambiguous_and_malformed_numbers_are_rejected(text, decimal_mark):
    with pytest.raises(PulsegateError):
        parse_number(text, decimal_mark)

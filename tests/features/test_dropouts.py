import numpy as np
import pytest

from pulsegate import Signal
from pulsegate.features.dropouts import bridge_dropouts


@pytest.mark.parametrize(("rate_hz", "held_count"), [(4, 1), (64, 3)])
def test_only_the_start_of_a_dropout_is_held(rate_hz, held_count):
    actual = bridge_dropouts(Signal(np.array([np.nan, 1, np.inf, 2, *[np.nan] * 5, 3]), rate_hz)).values
    np.testing.assert_array_equal(actual, [np.nan, 1, 1, 2, *[2] * held_count, *[np.nan] * (5 - held_count), 3])

import numpy as np

from pulsegate.features.bvp_features import compute_bvp_features
from pulsegate.features.bvp_segment import BvpSegment
from pulsegate.synthetic import synthetic_recording


def test_a_segment_is_reused_only_for_windows_that_it_covers_and_changes_no_feature():
    bvp, ends_s = synthetic_recording(600)[0].signals["bvp"], np.array([301, 346])
    segment = BvpSegment.from_signal(bvp, np.array([240, 480]))
    assert BvpSegment.from_signal(segment, ends_s) is segment
    assert BvpSegment.from_signal(segment, np.array([200])) is not segment
    assert BvpSegment.from_signal(segment.slice(100, 400), ends_s) is not segment
    np.testing.assert_equal(compute_bvp_features(segment, ends_s), compute_bvp_features(bvp, ends_s))

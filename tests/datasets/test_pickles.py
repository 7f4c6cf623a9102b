"""A pickle may hold arrays and plain containers, and nothing else."""

import contextlib
import datetime
import io
import pickle
import tracemalloc

import numpy as np
import pytest

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate_model.datasets.pickles import ArrayPickle


def load_pickle(data):
    with wrap_errors("the pickle"):
        return ArrayPickle(io.BytesIO(data))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_arrays_come_back_in_every_protocol(protocol):
    arrays = {
        "plain": np.arange(6.0).reshape(2, 3),
        "fortran": np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)),
        "swapped": np.arange(-3, 3, dtype=">i4"),
    }
    content = {"Signal": arrays, "other": ["S2", (1, 2.5, None), np.float64(3), np.str_("S2"), np.empty(0), b""]}
    loaded = load_pickle(pickle.dumps(content, protocol))
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded.get_array("signal", name), array)


def test_python_2s_text_protocol_with_raw_bytes_in_its_strings():
    data = (
        b"(dp0\nS'label'\np1\ncnumpy.core.multiarray\n_reconstruct\np2\n(cnumpy\nndarray\np3\n(I0\ntp4\nS'b'\np5\ntp6\n"
        b"Rp7\n(I1\n(L2L\ntp8\ncnumpy\ndtype\np9\n(S'i4'\np10\nI0\nI1\ntp11\nRp12\n(I3\nS'<'\np13\nNNNI-1\nI-1\nI0\ntp14\n"
        b"bI00\nS'\\xff\\x00\\x00\\x00\\xfe\\xff\\xff\\xff'\np15\ntp16\nbs."
    )
    assert load_pickle(data).get_array("label").tolist() == [255, -2]


def test_a_call_in_the_file_is_rejected_and_not_made(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(PulsegateError, match=r"refers to _?io\.open"):
        load_pickle(pickle.dumps({"data": Touches()}))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("foreign", [datetime.date(2020, 1, 2), np.array([{}], object), np.zeros(2, "i4,O"), np.load])
def test_other_objects_are_rejected(foreign):
    with pytest.raises(PulsegateError, match=r"only arrays and plain containers|only numbers and text"):
        load_pickle(pickle.dumps({"data": foreign}))


def test_a_small_file_that_claims_to_be_huge_takes_no_memory():
    huge_shape = pickle.dumps({"data": np.zeros(70_000, np.uint8)}, 3).replace(b"Jp\x11\x01\x00", b"J\xff\xff\xff\x7f")
    huge_memo = b"\x80\x02}r\xff\xff\xff\x7f."
    huge_bytes = b"\x80\x05\x96" + (2**33).to_bytes(8, "little") + b"."
    tracemalloc.start()
    try:
        for data in (huge_shape, huge_memo, huge_bytes):
            with pytest.raises(PulsegateError):
                load_pickle(data).get_array("data")
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_damaged_pickles_give_the_array_or_a_message():
    random, original = np.random.default_rng(0), pickle.dumps({"data": np.arange(4.0)}, 2)
    rejected_count = 0
    for _ in range(500):
        data = bytearray(original)
        data[random.integers(len(data))] = random.integers(256)
        rejected_count += 1
        with contextlib.suppress(PulsegateError):
            assert load_pickle(bytes(data)).get_array("data").nbytes <= 32
            rejected_count -= 1
    assert 0 < rejected_count < 500

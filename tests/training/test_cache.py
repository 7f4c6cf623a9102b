import pickle
from functools import partial
from pathlib import Path

import pytest

from pulsegate.core.errors import PulsegateWarning
from pulsegate.core.parallel import Workers
from pulsegate_model.training.cache import Job, get_results_directory, run_cached

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def calls():
    return []


@pytest.fixture
def run_jobs(calls):
    def square_number(number):
        calls.append(number)
        return {"square": number**2}

    def run_numbers(*numbers):
        jobs = [Job(str(number), partial(tuple, [number])) for number in numbers]
        return [result["square"] for result in run_cached(square_number, jobs, Workers(), "test")]

    return run_numbers


def test_each_job_is_computed_once(run_jobs, calls):
    assert run_jobs(2, 3, 2) == [4, 9, 4]
    assert run_jobs(4, 3) == [16, 9]
    assert calls == [2, 3, 4]


@pytest.mark.slow
def test_a_changed_byte_never_changes_the_result(run_jobs, calls):
    run_jobs(7)
    (entry,) = get_results_directory().rglob("*.pkl")
    original, payload = entry.read_bytes(), pickle.dumps({"square": 49})
    payload_start = original.index(payload)
    value_offset = payload_start + payload.index(b"K1") + 1  # still a valid pickle after the change
    for offset in (0, payload_start - 1, payload_start - 10, value_offset, len(original) - 1):
        entry.write_bytes(original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :])
        assert run_jobs(7) == [49]
    assert len(calls) == 1 + 5


@pytest.mark.parametrize("edited", ["pulsegate/features/quality.py", "pulsegate_model/recipes/default/network.py"])
def test_an_edit_to_the_code_invalidates_results(run_jobs, calls, monkeypatch, edited):
    run_jobs(2)
    read_bytes = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read_bytes(path) + b"#" * path.match(edited))
    run_jobs(2)
    assert calls == [2, 2]


@pytest.mark.parametrize("blocked", [".", "square_number"])
def test_an_unwritable_cache_gives_one_warning_and_the_results(run_jobs, blocked):
    path = get_results_directory() / blocked
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("a file where a directory is expected")
    with pytest.warns(PulsegateWarning, match="cannot be resumed") as caught:
        assert run_jobs(2, 3) == [4, 9]
    assert len(caught) == 1

import os
import tempfile
from pathlib import Path

import pytest

pytest_plugins = ["support.fixtures"]


def pytest_configure(config):
    """One fresh cache for the whole run, which parallel workers inherit. The user's own is never touched."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory(prefix="pulsegate-cache-")
        os.environ["XDG_CACHE_HOME"] = cache.name
        config.add_cleanup(cache.cleanup)


@pytest.fixture(scope="session")
def data_directory():
    """The directory of real recordings. They are not part of the project."""
    if not os.environ.get("PULSEGATE_DATA"):
        pytest.skip("set PULSEGATE_DATA to the directory of real recordings")
    return Path(os.environ["PULSEGATE_DATA"]).resolve()


@pytest.fixture(scope="session")
def cases_directory(data_directory):
    """Small inputs in the layouts and with the faults of real files, beside the real recordings."""
    return data_directory.with_name("cases")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs everything but Vivado and a board, so any other skip there is a test that silently did not run."""
    report = yield
    may_skip = item.get_closest_marker("vivado") or item.get_closest_marker("board")
    if os.environ.get("CI") and report.skipped and not may_skip:
        report.outcome = "failed"
    return report

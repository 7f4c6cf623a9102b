import pytest


@pytest.fixture(autouse=True)
def isolate_cache(empty_cache):
    """Every test here starts with an empty cache of results."""

import pytest


@pytest.fixture(autouse=True)
def use_recipe_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "classic-cache"))

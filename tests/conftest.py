"""Keeps every test away from real data hosts and from the user's cache."""

import gc
import os
from pathlib import Path

import pytest

from fusionbench.locations import cache_dir
from tests.kitchen import kitchen

__all__ = ["kitchen"]

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_modifyitems(items):
    """The tutorial is the longest test and builds `open2`. Started first, it keeps no other worker waiting."""
    items.sort(key=lambda item: item.path.name != "test_tutorial.py")


def pytest_collection_finish():
    """The libraries that the tests import hold millions of objects, which every full collection would walk."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """One fresh cache for all workers. Only the spaCy model, which `make test` installs, is taken from the user's."""
    base = tmp_path_factory.getbasetemp()
    root = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    models = cache_dir() / "models"
    models.mkdir(parents=True, exist_ok=True)
    cache, no_sources = root / "cache", root / "no-sources"
    cache.mkdir(exist_ok=True)
    no_sources.mkdir(exist_ok=True)
    try:
        (cache / "models").symlink_to(models)
    except FileExistsError:
        assert (cache / "models").resolve() == models.resolve()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FUSIONBENCH_CACHE", str(cache))
        patch.setenv("FUSIONBENCH_SOURCES", str(no_sources))
        patch.setenv("FUSIONBENCH_RUNS", str(root / "runs"))
        patch.delenv("FUSIONBENCH_DATASET", raising=False)
        # No test cuts the power, and waiting for the disk takes a fiftieth of their time.
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of third-party test data beside the checkout."""
    data = SHARED / "data"
    if not data.is_dir():
        if os.environ.get("CI") and SHARED.exists():
            pytest.fail("../shared exists but holds no data folder")
        pytest.skip("needs ../shared/data")
    return data


@pytest.fixture(scope="session")
def sample_dataset(isolated):
    from fusionbench.dataset import load_dataset

    return load_dataset("sample")


@pytest.fixture(scope="session")
def open_dataset(isolated, shared_data):
    from fusionbench.dataset import load_dataset

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FUSIONBENCH_SOURCES", str(shared_data / "sources"))
        return load_dataset("open")


@pytest.fixture(scope="session")
def open2_dataset(isolated, shared_data):
    """Building it takes over a minute."""
    from fusionbench.dataset import load_dataset

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FUSIONBENCH_SOURCES", str(shared_data / "sources"))
        return load_dataset("open2")

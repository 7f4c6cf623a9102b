"""Cache the results of long jobs, so that an interrupted or repeated run computes only the missing ones."""

import hashlib
import pickle
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from importlib.resources import files
from pathlib import Path
from typing import Any

import joblib
from tqdm import tqdm

from pulsegate.core.errors import issue_warning
from pulsegate.core.parallel import Workers
from pulsegate.core.paths import get_cache_directory

MAX_CACHE_BYTES = 2 * 10**9
_PACKAGES = ("pulsegate", "pulsegate_model", "pulsegate_sim")
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "imbalanced-learn", "keras", "tensorflow", "PyWavelets")


@dataclass(frozen=True)
class Job:
    key: str  # a hash of all the data and settings that the result depends on
    get_arguments: Callable[[], tuple[Any, ...]]  # called only on a cache miss


def get_results_directory() -> Path:
    return get_cache_directory() / "results"


def run_cached[Result](
    function: Callable[..., Result], jobs: Sequence[Job], workers: Workers, title: str
) -> list[Result]:
    """`function(*job.get_arguments())` for each job. Each computed result is cached as soon as it is ready."""
    cache = _ResultCache(function.__name__)
    results = {job.key: result for job in jobs if (result := cache.load_result(job.key)) is not None}
    pending = list({job.key: job for job in jobs if job.key not in results}.values())
    if len(pending) == 1 and not workers.scheduler:
        workers = Workers()
    with tqdm(desc=title, total=len(jobs), initial=len(jobs) - len(pending), mininterval=1) as bar:
        if pending:
            with closing(workers.map(function, (job.get_arguments() for job in pending))) as computed:
                for job, result in zip(pending, computed, strict=True):
                    results[job.key] = result
                    cache.store_result(job.key, result)
                    bar.update()
            cache.evict_oldest()
    return [results[job.key] for job in jobs]


class _ResultCache:
    """joblib's store, with a checksum for each entry. A failed write disables it for the remainder of the run."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._code_digest = _compute_code_digest()
        self._memory = joblib.Memory(None)
        try:
            get_results_directory().mkdir(mode=0o700, parents=True, exist_ok=True)  # entries are pickles
            self._memory = joblib.Memory(get_results_directory(), verbose=0)
        except OSError as error:
            self._disable_storage(error)

    def load_result(self, key: str) -> Any:
        """The cached result, or None if the entry is missing or damaged."""
        with suppress(Exception):  # unpickling damaged data can raise any type
            checksum, data = self._memory.store_backend.load_item(self._get_entry_id(key), verbose=0)
            if checksum == hashlib.sha256(data).digest():
                return pickle.loads(data)
        return None

    def store_result(self, key: str, result: object) -> None:
        if self._memory.store_backend is not None:
            data = pickle.dumps(result)
            entry = hashlib.sha256(data).digest(), data
            with warnings.catch_warnings(record=True, action="always") as failures:  # joblib warns instead of raising
                self._memory.store_backend.dump_item(self._get_entry_id(key), entry, verbose=0)
            if failures:
                self._disable_storage(failures[0].message)

    def evict_oldest(self) -> None:
        self._memory.reduce_size(bytes_limit=MAX_CACHE_BYTES)

    def _get_entry_id(self, key: str) -> tuple[str, str]:
        return self._name, joblib.hash((self._code_digest, key))

    def _disable_storage(self, cause: object) -> None:
        issue_warning(f"this run cannot be resumed, because writing to {get_results_directory()} failed: {cause}")
        self._memory = joblib.Memory(None)


def _compute_code_digest() -> str:
    """A hash of all of pulsegate's code, including the compiled kernel, and of the computing libraries' versions."""
    digest = hashlib.sha256()
    for package in _PACKAGES:
        for path in sorted(Path(str(files(package))).rglob("*")):
            if path.suffix in (".py", ".so", ".json"):
                digest.update(path.read_bytes())
    digest.update(repr([entry.version for name in _LIBRARIES for entry in distributions(name=name)]).encode())
    return digest.hexdigest()

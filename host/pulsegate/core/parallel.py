"""Run jobs in this process, in worker processes, or on a Dask cluster, with identical results."""

import logging
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from pulsegate.core.allocator import raise_mmap_threshold
from pulsegate.core.errors import PulsegateError, PulsegateWarning, issue_warning
from pulsegate.core.extras import import_optional

Result = TypeVar("Result")
_Outcome = tuple[Any, list[str]]  # a job's result and its warnings, because the user does not see a worker's output
_BoundJob = Callable[[], _Outcome]

CONNECT_TIMEOUT_S = 10

# A Dask worker may have several threads, and jobs share their process's random state and warning filters.
_JOB_LOCK = threading.Lock()


@dataclass(frozen=True)
class Workers:
    """Where jobs run: in a number of local processes (None for one per core), or on a Dask scheduler's workers."""

    processes: int | None = 1
    scheduler: str | None = None

    def map(self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]) -> Generator[Result, None, None]:
        """Yield `function(*job)` for each job, in order. `jobs` is consumed lazily.

        Close the generator if the caller can fail between results: that stops the jobs that are still running.
        """
        if self.processes == 1 and not self.scheduler:
            yield from (function(*job) for job in jobs)
            return
        bound_jobs = (partial(_run_job, function, job) for job in jobs)
        outcomes = (
            _run_on_cluster(bound_jobs, self.scheduler) if self.scheduler else _run_locally(bound_jobs, self.processes)
        )
        for result, messages in outcomes:
            for message in messages:
                issue_warning(message)
            yield result


def _run_job(function: Callable[..., Any], arguments: tuple[Any, ...]) -> _Outcome:
    raise_mmap_threshold()
    with _JOB_LOCK, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PulsegateWarning)
        result = function(*arguments)
    return result, [str(warning.message) for warning in caught if warning.category is PulsegateWarning]


def _run_locally(jobs: Iterable[_BoundJob], process_count: int | None) -> Iterator[_Outcome]:
    joblib = import_optional("joblib", "cluster")
    # Without max_nbytes=None, a job would receive large arrays as read-only memory maps.
    pool = joblib.Parallel(process_count or -1, return_as="generator", batch_size=1, max_nbytes=None)
    outcomes = pool(joblib.delayed(job)() for job in jobs)
    try:
        while (outcome := next(outcomes, None)) is not None:  # `yield from` would close it before the finally block
            yield outcome
    except BrokenExecutor as error:
        raise PulsegateError("a worker process was killed, perhaps for lack of memory; try fewer --jobs") from error
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib warns about the jobs that closing cancels
            outcomes.close()


def _run_on_cluster(jobs: Iterable[_BoundJob], address: str) -> Iterator[_Outcome]:
    """Not through joblib's Dask backend, which blocks forever on a job that Dask abandoned, and loses the arguments
    that it scattered to a worker which then died. Here they stay in the job, so the scheduler can reassign it.
    """
    distributed = import_optional("distributed", "cluster")
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its tracebacks would hide the errors below
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise PulsegateError(f"no Dask scheduler answers at {address}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
        except TimeoutError as error:
            raise PulsegateError(f"the Dask scheduler at {address} has no workers") from error
        futures: deque[Any] = deque()
        max_pending = 2 * sum(client.nthreads().values())
        try:
            for job in jobs:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    futures.append(client.submit(job, pure=False))
                if len(futures) > max_pending:
                    yield futures.popleft().result()
            while futures:
                yield futures.popleft().result()
        except distributed.KilledWorker as error:
            raise PulsegateError("one job killed several Dask workers in turn, perhaps for lack of memory") from error
        except (CancelledError, distributed.client.ClosedClientError) as error:
            raise PulsegateError(f"the Dask scheduler at {address} has gone") from error

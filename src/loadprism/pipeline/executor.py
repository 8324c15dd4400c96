"""Per-site work, mapped over this process, local workers or a Dask cluster."""

import logging
import math
import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, cast

import loky
from threadpoolctl import threadpool_limits

from loadprism.network.errors import InputError, import_extra

type Progress = Callable[[int, int], None]
"""Called with the number of sites done and their total."""

_WORKER_START_S = 2.0  # importing pandas and SciPy
_CONNECT_S = 10
_NO_WORKER_S = 30  # time for a cluster to restart a worker
_POLL_S = 1.0
_MOST_THREADS = 4  # more only wait for the interpreter's lock
_WORKER_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
    # glibc would hand each site's arrays back to the kernel, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    # Only the parent trains. JAX in a worker would claim most of a GPU's memory for itself.
    "JAX_PLATFORMS": "cpu",
    # One long history takes more than the 300 MB at which loky would restart a worker.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9",
}


@dataclass(frozen=True)
class Failure:
    """Why a site has no result."""

    reason: str


class Workers(Executor):
    """An executor that knows how many tasks it can run at once. This one runs them in place."""

    @property
    def width(self) -> int:
        return 1

    def require_alive(self) -> None:
        """Raise if the tasks that are waiting will never run."""

    def submit[Result](
        self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        future: Future[Result] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class Threads(ThreadPoolExecutor, Workers):
    """For work that is too brief to repay a process, and mostly sorts and sums arrays."""

    def __init__(self) -> None:
        super().__init__(self.width)

    @property
    def width(self) -> int:
        return min(int(loky.cpu_count()), _MOST_THREADS)


class _LocalWorkers(Workers):
    """Fresh interpreters, which need no `__main__` guard and are replaced if one is killed."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._processes = self._start()

    @property
    def width(self) -> int:
        return self._workers

    def _start(self) -> Executor:
        watch = partial(_exit_with, os.getpid())
        pool = loky.ProcessPoolExecutor(self._workers, initializer=watch, env=_WORKER_ENVIRONMENT)
        return cast(Executor, pool)

    def submit[Result](
        self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        try:
            return self._processes.submit(fn, *args, **kwargs)
        except BrokenExecutor:
            self._processes = self._start()
            return self._processes.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._processes.shutdown(kill_workers=True)  # type: ignore[call-arg]


def _exit_with(parent_id: int) -> None:
    """A killed parent cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        while os.getppid() == parent_id:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _DaskWorkers(Workers):
    """A cluster, whose scheduler reruns the tasks of a worker that it loses."""

    def __init__(self, address: str) -> None:
        distributed = import_extra("distributed", "cluster")
        self._address = address
        with self._answered():
            self._client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        self._tasks = self._client.get_executor(pure=False)
        self._worker_seen_s = time.monotonic()

    @contextmanager
    def _answered(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise InputError(
                f"No Dask scheduler answers at {self._address!r} ({error}). "
                "Start one with `dask scheduler`, and pass the address that it prints."
            ) from error

    @property
    def width(self) -> int:
        return max(self._threads(), 1)

    def _threads(self) -> int:
        with self._answered():
            threads = int(sum(self._client.nthreads().values()))
        self._worker_seen_s = time.monotonic() if threads else self._worker_seen_s
        return threads

    def require_alive(self) -> None:
        if not self._threads() and time.monotonic() - self._worker_seen_s > _NO_WORKER_S:
            raise InputError(
                f"The Dask cluster at {self._address!r} has had no worker for {_NO_WORKER_S} s. "
                "Start some with `dask worker`, and run again."
            )

    def submit[Result](
        self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        # As one opaque callable, because Dask would rebuild the dataclasses among its arguments.
        with self._answered(), warnings.catch_warnings():
            # Workers read no files, so a neighbourhood's readings have to travel with its task.
            warnings.filterwarnings("ignore", "Sending large graph")
            return cast(Future[Result], self._tasks.submit(_Call(partial(fn, *args, **kwargs))))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._client.close()


class _Call:
    """A task on a worker whose threads we did not configure."""

    def __init__(self, task: Callable[[], Any]) -> None:
        self._task = task

    def __call__(self) -> Any:
        with threadpool_limits(1):
            return self._task()


@contextmanager
def open_executor(
    workers: int | None = None, scheduler: str | None = None, *, work_s: float = math.inf
) -> Iterator[Workers]:
    """The executor for a job of about `work_s` CPU-seconds.

    Unless `workers` is given, only as many processes start as the job repays: none if it is small.
    """
    if workers is None:
        workers = max(int(min(loky.cpu_count(), work_s / _WORKER_START_S / 1.5)), 1)
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    pool = (
        _DaskWorkers(scheduler)
        if scheduler
        else _LocalWorkers(workers)
        if workers > 1
        else Workers()
    )
    with threadpool_limits(1), pool:
        yield pool


def map_sites[Data, Result](
    executor: Workers,
    work: Callable[[Data], Result],
    load: Callable[[str], Data],
    names: Collection[str],
    progress: Progress | None = None,
    ahead: int = 3,
) -> Iterator[tuple[str, Result | Failure]]:
    """Each name with `work(load(name))`, in order. An error in either fails only that site.

    `load` runs here and `work` on the executor, with up to `ahead` in flight per worker.
    """

    def start(name: str) -> tuple[str, Future[Result]]:
        loaded = Workers().submit(load, name)
        failed: Future[Any] = loaded
        return name, failed if loaded.exception() else executor.submit(work, loaded.result())

    waiting = iter(names)
    flying: deque[tuple[str, Future[Result]]] = deque()
    for done in range(1, len(names) + 1):
        width = executor.width
        flying.extend(map(start, islice(waiting, max(ahead * (width - 1) + 1 - len(flying), 0))))
        name, future = flying.popleft()
        while not (future.done() or futures.wait([future], _POLL_S).done):
            executor.require_alive()
        if isinstance(_error_of(future), BrokenExecutor):
            # A dead process takes every task in flight with it. Alone, only the culprit dies again.
            futures.wait([other for _, other in flying])
            _, future = start(name)
        error = _error_of(future)
        if progress:
            progress(done, len(names))
        yield name, Failure(_reason(error)) if error else future.result()


def successes[Result](
    outcomes: Iterable[tuple[str, Result | Failure]], failures: dict[str, str]
) -> Iterator[Result]:
    """The results, with each failure's reason put in `failures`. If all fail, that is bad input."""
    succeeded = False
    for name, outcome in outcomes:
        if isinstance(outcome, Failure):
            failures[name] = outcome.reason
        else:
            succeeded = True
            yield outcome
    if not succeeded:
        name, reason = next(iter(failures.items()), ("", "The input has no sites."))
        several = f"All {len(failures)} sites failed. The first was {name!r}: "
        raise InputError(several + reason if len(failures) > 1 else reason)


def _error_of(future: Future[Any]) -> BaseException | None:
    """Wait for a task. One that was cancelled is no fault of its site, and ends the run."""
    try:
        future.result()
    except CancelledError as error:
        raise InputError("The cluster stopped in mid-run. Restart it, and run again.") from error
    except Exception as error:
        return error
    return None


def _reason(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, BrokenExecutor):
        return "Its process was killed twice, most likely for lack of memory. Try fewer --workers."
    logging.getLogger("loadprism").debug("A site failed", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}"

"""What every command is told besides its input: the cut, the seed and the processors."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from loadprism.io.instants import parse_instant
from loadprism.pipeline.executor import (
    Failure,
    Progress,
    Workers,
    map_sites,
    open_executor,
    successes,
)
from loadprism.pipeline.resume import Checkpoints


@dataclass(frozen=True)
class Job:
    until: pd.Timestamp | None = None
    seed: int = 0
    workers: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None
    saved: Checkpoints | None = None
    """With it, the sites that an interrupted run finished are not redone."""

    @classmethod
    def of(cls, until: str | pd.Timestamp | None, *rest: Any) -> Self:
        return cls(parse_instant(until, "--until"), *rest)

    def executor(self, work_s: float = math.inf) -> AbstractContextManager[Workers]:
        return open_executor(self.workers, self.scheduler, work_s=work_s)

    def results[Data, Result](
        self,
        executor: Workers,
        work: Callable[[Data], Result],
        load: Callable[[str], Data],
        names: Collection[str],
        failures: dict[str, str],
    ) -> Iterator[Result]:
        """`work(load(name))` in order. The reason for any that fails goes into `failures`."""
        return successes(self.outcomes(executor, work, load, names), failures)

    def outcomes[Data, Result](
        self,
        executor: Workers,
        work: Callable[[Data], Result],
        load: Callable[[str], Data],
        names: Collection[str],
    ) -> Iterator[tuple[str, Result | Failure]]:
        executor = self.saved.over(executor) if self.saved else executor
        return map_sites(executor, work, load, names, self.progress)

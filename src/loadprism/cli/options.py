"""The options that commands share. A command takes a whole group as one parameter."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadprism.cli.console import progress_bar, say
from loadprism.io.options import SHARED_HELP, Help, ReadOptions

if TYPE_CHECKING:
    from loadprism.network.network import Network
    from loadprism.pipeline.job import Job


@dataclass(frozen=True)
class Input:
    """INPUT, and how to read it."""

    source: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT", help="A network folder, or one or more power files."),
    ]
    options: ReadOptions

    def paths(self, *others: Path | None) -> list[Path]:
        """All that the command reads, and so may not write over."""
        return [*self.source, *(self.options.get("weather") or ()), *filter(None, others)]

    def open(self) -> Network:
        """Open the network, and say how it was understood."""
        from loadprism.io.open import open_network

        network = open_network(self.source, **self.options)
        for note in network.notes:
            say(note, style="dim")
        return network


RESUME = ".loadprism-resume"
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
Xlsx = Annotated[
    bool, typer.Option("--xlsx", help="Also write each table that fits a sheet as a workbook.")
]
Nged = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also update NGED's Delta tables in this folder.")
]
Until = Annotated[str | None, Help(SHARED_HELP["until"], "TIME")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help=SHARED_HELP["seed"])]
WorkerCount = Annotated[int | None, typer.Option(metavar="N", min=1, help=SHARED_HELP["workers"])]


@dataclass(frozen=True)
class JobOptions:
    until: Until = None
    seed: Seed = 0
    workers: WorkerCount = None
    scheduler: Annotated[str | None, Help(SHARED_HELP["scheduler"], "ADDRESS")] = None

    @contextmanager
    def started(self, label: str, resume: Path | None = None) -> Iterator[Job]:
        """The job under a progress bar, with its checkpoints in `resume` until it succeeds."""
        from loadprism.pipeline.job import Job
        from loadprism.pipeline.resume import checkpoints

        with checkpoints(resume) if resume else nullcontext() as saved, progress_bar(label) as bar:
            yield Job.of(self.until, self.seed, self.workers, self.scheduler, bar, saved)

"""`loadprism train`."""

from pathlib import Path
from typing import Annotated

import typer

from loadprism.cli.console import exit_if_failed, progress_bar, say
from loadprism.cli.options import Input, Scheduler, Seed, Until, WorkerCount


def train_command(
    given: Input,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model's folder.")],
    start_from: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Fine-tune this earlier model.")
    ] = None,
    past_origins: Annotated[
        int, typer.Option(metavar="N", min=40, help="How many to learn from. Fewer is faster.")
    ] = 1500,
    until: Until = None,
    seed: Seed = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn corrections to the forecast, for `forecast --model`.

    Writes weights.safetensors and model.json. If it is interrupted, run it again: it carries on
    from the last site or round that it finished.
    """
    from loadprism.io.atomic import check_writable
    from loadprism.io.instants import parse_instant
    from loadprism.neural.settings import Settings
    from loadprism.pipeline.resume import checkpoints
    from loadprism.pipeline.train import TrainRun

    settings, cut = Settings(origins=past_origins), parse_instant(until, "--until")
    check_writable(out)
    with checkpoints(out / ".loadprism-resume") as saved:
        network = given.open()
        say("Forecasting from past origins, to learn from the errors.")
        with progress_bar("Sites") as progress:
            run = TrainRun(settings, start_from, cut, seed, workers, scheduler, progress, _show)
            result = run.trained(network, saved)
        result.save(out)
    if saved.reused:
        say(f"Resumed: the examples of {saved.reused} of the sites were already made.")
    say(f"{result!r}\nWrote {out}. Forecast with it by adding: --model {out}")
    exit_if_failed(result.failures)


def _show(number: int, relative_score: float) -> None:
    say(f"Round {number}: validation score {relative_score:.4f} of structural", style="dim")

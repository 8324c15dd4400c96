"""`loadprism train`."""

from pathlib import Path
from typing import Annotated

import typer

from loadprism.cli.console import exit_if_failed, say
from loadprism.cli.options import RESUME, Input, JobOptions


def train_command(
    given: Input,
    run: JobOptions,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model's folder.")],
    start_from: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Fine-tune this earlier model.")
    ] = None,
    past_origins: Annotated[
        int, typer.Option(metavar="N", min=40, help="How many to learn from. Fewer is faster.")
    ] = 400,
) -> None:
    """Train one model on all the meters, for `forecast --model` and `fit --encoder`.

    Writes weights.safetensors and model.json. If it is interrupted, run it again: it carries on
    from the last site or round that it finished.
    """
    from loadprism.io.atomic import check_writable
    from loadprism.io.overwrite import refuse_to_overwrite
    from loadprism.neural.settings import Settings
    from loadprism.pipeline.train import train_sites

    refuse_to_overwrite([out / "model.json", out / "weights.safetensors"], given.paths())
    check_writable(out)
    with run.started("Sites", out / RESUME) as job:
        network = given.open()
        say("Fitting each site, and forecasting from past origins.")
        result = train_sites(network, job, Settings(origins=past_origins), start_from, _show)
        result.save(out)
    if job.saved and job.saved.reused:
        say(f"Resumed: the examples of {job.saved.reused} of the sites were already made.")
    say(f"{result!r}\nWrote {out}. Forecast with it by adding: --model {out}")
    exit_if_failed(result.failures)


def _show(number: int, error_points: float) -> None:
    say(f"Round {number}: a mean error of {error_points:.2f}% of a site's size", style="dim")

"""`loadprism study`."""

from pathlib import Path
from typing import Annotated

import typer

from loadprism.cli.console import exit_if_failed, say
from loadprism.cli.options import Input, JobOptions, OutFolder, Xlsx
from loadprism.convex.options import ModelOptions


def study_command(
    given: Input,
    run: JobOptions,
    options: ModelOptions,
    out: OutFolder,
    plan: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A pre-registered plan. Default: the reference study's."),
    ] = None,
    draws: Annotated[
        int, typer.Option(metavar="N", min=1, help="Synthetic substations for each real one.")
    ] = 150,
    xlsx: Xlsx = False,
) -> None:
    """Test the intervals on synthetic substations with known answers.

    Writes coverage.csv, report.txt and report.html. The model's options are as in `fit`, and
    change only the arm called `default`; its solar capacity is never pinned.
    """
    from loadprism.io.atomic import atomic_folder
    from loadprism.pipeline.study import study
    from loadprism.report import study_words
    from loadprism.report.study_folder import write_study

    with (
        run.started("Studying") as job,
        atomic_folder(out, ["coverage.xlsx"], given.paths(plan)) as stage,
    ):
        shared = {**vars(run), "progress": job.progress}
        result = study(given.open(), plan=plan, draws=draws, options=options, **shared)
        write_study(result, stage, xlsx)
    say(study_words.question(result), style="bold")
    for answer in study_words.answers(result):
        say(f"  {answer}")
    for caution in study_words.cautions(result):
        say(f"  {caution}", style="dim")
    say(
        f"The reference study: {study_words.scope(result)} {study_words.verdict(result)}",
        "dim",
    )
    say(f"Wrote coverage.csv, report.txt and report.html. Open {out / 'report.html'}")
    exit_if_failed(result.failures)

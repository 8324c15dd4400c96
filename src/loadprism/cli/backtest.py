"""`loadprism backtest`."""

from pathlib import Path
from typing import Annotated

import typer

from loadprism.cli.console import exit_if_failed, say, show
from loadprism.cli.options import RESUME, Input, JobOptions, OutFolder, Xlsx

_TABLES = ("scores", "decisions", "reliability")


def backtest_command(
    given: Input,
    run: JobOptions,
    out: OutFolder,
    origins: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A table of `site` and `origin`. Default: every 8 days of each site's last year.",
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="analogue, climatology, structural or encoder. Repeatable. Default: the first 3.",
        ),
    ] = None,
    scenario: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="An outage such as power_absent, or all. Repeatable. Default: fresh.",
        ),
    ] = None,
    xlsx: Xlsx = False,
) -> None:
    """Forecast from past origins with only what was known then, and score the forecasts.

    Writes forecasts.parquet, scores.csv, decisions.csv, reliability.csv and report.html.
    """
    from loadprism.io.atomic import atomic_folder
    from loadprism.io.writers import table_stream, write_tables
    from loadprism.pipeline.backtest import backtest_sites, origins_from
    from loadprism.report.backtest_page import (
        backtest_page,
        decision_table,
        score_cautions,
        summary_table,
    )

    asked = origins_from(origins, given.options)
    with (
        run.started("Testing", out / RESUME) as job,
        atomic_folder(
            out, [f"{t}.xlsx" for t in (*_TABLES, "forecasts")], given.paths(origins)
        ) as stage,
    ):
        network = given.open()
        with table_stream(stage / "forecasts.parquet") as keep:
            found = backtest_sites(network, job, asked, method, scenario, keep)
        write_tables({name: getattr(found, name) for name in _TABLES}, stage, xlsx)
        (stage / "report.html").write_text(backtest_page(found, network), encoding="utf-8")
    show(summary_table(found, coded=True))
    show(decision_table(found, coded=True))
    for caution in score_cautions(found):
        say(caution)
    say(f"Wrote scores.csv, three more tables and report.html. Open {out / 'report.html'}")
    exit_if_failed(found.failures)

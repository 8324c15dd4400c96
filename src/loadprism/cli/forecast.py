"""`loadprism forecast`."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from loadprism.cli.console import complain, exit_if_failed, say, show_table
from loadprism.cli.options import Input, JobOptions
from loadprism.network.errors import InputError

_MOST_SITES_PRINTED = 12
_MODEL_VERSION = 1


@dataclass(frozen=True)
class Outputs:
    """What to write."""

    out: Annotated[Path, typer.Option(metavar="FILE", help="Forecast rows: .csv or .parquet.")]
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page of fan charts.")
    ] = None
    delta: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also append to this Delta table.")
    ] = None
    limit_mw: Annotated[
        float | None,
        typer.Option(metavar="MW", help="Add the chance of passing this, as import or export."),
    ] = None
    components: Annotated[
        bool, typer.Option("--components", help="Add the parts of the median.")
    ] = False


def forecast_command(
    given: Input,
    run: JobOptions,
    wanted: Outputs,
    origin: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Default: the newest reading or weather run."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use this model from `train`.")
    ] = None,
) -> None:
    """Forecast each site 14 days ahead, as 13 quantiles.

    It answers whatever inputs are missing, with wider bands, and names them in `warning`.
    """
    from loadprism.io.atomic import atomic_file
    from loadprism.io.delivery import delivery_table
    from loadprism.io.writers import table_stream
    from loadprism.pipeline.forecast import forecast_sites
    from loadprism.report.forecast_page import FORECAST_HEADER, Digest

    out, digest, failures = wanted.out, Digest(), dict[str, str]()
    inputs = given.paths(model)
    outputs = [path.resolve() for path in (out, wanted.report, wanted.delta) if path]
    if len(set(outputs)) < len(outputs):
        raise InputError("--out, --report and --delta name the same place. Give each its own.")
    with ExitStack() as stack:
        job = stack.enter_context(run.started("Forecasting", out.with_name(f".{out.name}.resume")))
        page = wanted.report and stack.enter_context(atomic_file(wanted.report, inputs))
        staged = stack.enter_context(atomic_file(out, inputs))
        name = "encoder" if model else "structural"
        deliver = wanted.delta and stack.enter_context(
            delivery_table(wanted.delta, name, _MODEL_VERSION, inputs)
        )
        append = stack.enter_context(table_stream(staged))
        asked = origin, model, wanted.limit_mw, wanted.components
        for site in forecast_sites(given.open(), job, failures, *asked):
            append(site.rows)
            digest.add(site)
            if deliver:
                deliver(site.rows.assign(issue_time=site.issue_time))
        if page:
            page.write_text(digest.page(failures), encoding="utf-8")
    lines = digest.lines()
    show_table(
        digest.title, FORECAST_HEADER, lines[:_MOST_SITES_PRINTED], right=FORECAST_HEADER[2:]
    )
    for warning, count in Counter(line.warning for line in lines if line.warning).items():
        complain(
            f"{warning}: {count:,} of {len(lines):,} sites. {digest.meaning(warning)}", "yellow"
        )
    for finding in digest.findings[:_MOST_SITES_PRINTED]:
        complain(finding, "yellow")
    say(f"Wrote {' and '.join(str(p) for p in (out, wanted.report, wanted.delta) if p)}.")
    exit_if_failed(failures)

"""`loadprism forecast`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from loadprism.cli.console import complain, exit_if_failed, say, show
from loadprism.cli.options import Input, JobOptions, Nged
from loadprism.io.options import Help

if TYPE_CHECKING:
    from loadprism.report.forecast_page import Digest

_MOST_SITES_PRINTED, _MOST_BREACHES_PRINTED = 12, 30


@dataclass(frozen=True)
class Outputs:
    """Where to write."""

    out: Annotated[Path, Help("Forecast rows: .csv, .parquet or .xlsx.", "FILE")]
    breaches: Annotated[
        Path | None, Help("Also list the windows in which a limit may be passed.", "FILE")
    ] = None
    profile: Annotated[
        Path | None, Help("Also write a column for each site, for a power-flow tool.", "FILE")
    ] = None
    report: Annotated[Path | None, Help("Also write a page of breaches and charts.", "FILE")] = None
    delta: Annotated[Path | None, Help("Also append to this Delta table.", "DIR")] = None
    nged: Nged = None


@dataclass(frozen=True)
class Wanted:
    """What to forecast."""

    origin: Annotated[str | None, Help("Default: the newest reading or weather run.", "TIME")] = (
        None
    )
    model: Annotated[Path | None, Help("Use this model from `train`.", "DIR")] = None
    limit_mw: Annotated[
        float | None, Help("This limit, as import or export, in place of each site's own.", "MW")
    ] = None
    components: Annotated[bool, Help("Add the parts of the median.")] = False
    normal: Annotated[bool, Help("Forecast normal running, not what the meter will read.")] = False
    samples: Annotated[
        int | None, Help("Write joint trajectories beside --out, to NAME_samples.", "N")
    ] = None
    quantile: Annotated[float, Help("That of a breach's excess and energy.", "LEVEL")] = 0.95
    state: Annotated[
        Path | None, Help("A cache that makes the next run cheaper. It is safe to delete.", "DIR")
    ] = None


def forecast_command(
    given: Input,
    run: JobOptions,
    outputs: Outputs,
    wanted: Wanted,
    profile_column: Annotated[str, Help("The quantile in --profile.", "NAME")] = "p50",
) -> None:
    """Forecast each site and group 14 days ahead, and the limits that they may pass.

    It answers whatever inputs are missing, with wider bands, and names them in `warning`.
    """
    from loadprism.pipeline.forecast import Request
    from loadprism.report.forecast_files import Places, write_forecast

    request, out = Request(**vars(wanted)), outputs.out
    samples = out.parent / f"{out.stem}_samples{out.suffix}" if wanted.samples else None
    places, inputs = Places(**vars(outputs), samples=samples), given.paths(wanted.model)
    with run.started("Forecasting", out.parent / f".{out.name}.resume") as job:
        digest = write_forecast(given.open, job, request, places, inputs, profile_column)
    _show(digest)
    say(f"Wrote {' and '.join(map(str, places.given.values()))}.")
    exit_if_failed(digest.failures)


def _show(digest: Digest) -> None:
    from loadprism.forecasting.rows import meaning_of, remedy_for

    sites, soon = digest.sites(coded=True), digest.breaches(is_soon=True)
    show(sites._replace(rows=sites.rows[:_MOST_SITES_PRINTED]))
    if soon.rows:
        title = "By the end of tomorrow, in local time"
        show(soon._replace(rows=soon.rows[:_MOST_BREACHES_PRINTED], title=title))
    say(digest.answer() + " --breaches lists every window." * digest.with_limits)
    for warning, count in digest.warnings().items():
        said = f"{meaning_of(warning)} {remedy_for(warning)}".strip()
        complain(f"{warning}: {count:,} of {len(sites.rows):,} sites. {said}", "yellow")
    for finding in digest.findings[:_MOST_SITES_PRINTED]:
        complain(finding, "yellow")

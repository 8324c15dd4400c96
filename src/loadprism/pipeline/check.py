"""`check`: how the input was read, what is wrong with it, and what it can support."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.network.display import Displayed
from loadprism.network.grid import epoch_seconds, instant_of
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Progress, Threads
from loadprism.pipeline.job import Job
from loadprism.pipeline.review import review_of
from loadprism.prepare.flags import Flag, flag_names
from loadprism.prepare.readings import Readings, readings_of
from loadprism.prepare.series import spans_of

_SITE_S = 0.04


@dataclass(frozen=True)
class SiteCheck:
    summary: dict[str, Any]
    """One row of `CheckResult.sites`."""
    flags: list[dict[str, Any]]
    weather: list[dict[str, Any]]
    notes: list[dict[str, Any]]
    power: pd.DataFrame


@dataclass(frozen=True, repr=False)
class CheckResult(Displayed):
    """The tables of `check`, each with a `site` column."""

    sites: pd.DataFrame
    """Unit, step, span, gaps and usable days, and what the data `supports`."""
    flags: pd.DataFrame
    """How many `periods` have each flag, and the `first` of them."""
    weather: pd.DataFrame
    """The share of the readings' span for which each variable is `known` and believable."""
    notes: pd.DataFrame
    """What was understood or assumed (with no site, of a whole file), and each `warning`."""
    power: pd.DataFrame
    """The network folder's power table, with a `flag` column."""
    failures: dict[str, str]
    """The sites that could not be read, and why."""

    def shown(self) -> list[str | pd.DataFrame]:
        return [*self.notes["note"], self.sites, self.flags]


@documented
def check(
    source: Source,
    *,
    until: str | pd.Timestamp | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> CheckResult:
    """Read the input and flag its faults. It needs no weather and no place.

    A site that cannot be read is named in `failures`; if none can, `InputError` is raised.
    """
    network, failures = open_network(source, **read), dict[str, str]()
    sites = list(check_sites(network, Job.of(until, 0, workers, None, progress), failures))

    def table(rows: list[dict[str, Any]], *columns: str) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=["site", *columns])

    of_files = [{"note": note, "warning": False} for note in network.notes]
    return CheckResult(
        sites=pd.DataFrame([site.summary for site in sites]),
        flags=table([row for site in sites for row in site.flags], "flag", "periods", "first"),
        weather=table([row for site in sites for row in site.weather], "variable", "known"),
        notes=table(of_files + [row for site in sites for row in site.notes], "note", "warning"),
        power=_stacked([site.power for site in sites]),
        failures=failures,
    )


def check_sites(
    network: Network, job: Job, failures: dict[str, str], names: Collection[str] = ()
) -> Iterator[SiteCheck]:
    """Each site's findings, in order; the reason for any that fails goes into `failures`."""
    work = partial(check_site, until=job.until, told=network.notes)
    without_runs = replace(network, weather_forecasts={})
    names = names or network.sites
    is_brief = not (network.weather or job.workers)
    with Threads() if is_brief else job.executor(_SITE_S * len(names)) as executor:
        yield from job.results(executor, work, without_runs.site_data, names, failures)


def check_site(data: SiteData, until: pd.Timestamp | None, told: Collection[str] = ()) -> SiteCheck:
    """`told` are notes that need no repeating."""
    name, readings = data.site.name, readings_of(data, until)
    notes = [note for note in data.power.attrs.get("notes", ()) if note not in told]
    review = review_of(data, readings, until)
    return SiteCheck(
        {"site": name, **_summary(data, readings), "supports": review.supports},
        [{"site": name, **row} for row in _flag_counts(readings)],
        [{"site": name, "variable": v, "known": known} for v, known in review.weather.items()],
        [{"site": name, "note": note, "warning": False} for note in (*notes, *review.notes)]
        + [{"site": name, "note": note, "warning": True} for note in review.warnings],
        _flagged(data, readings),
    )


def _summary(data: SiteData, readings: Readings) -> dict[str, Any]:
    grid, usable_mw = readings.grid, readings.power_mw[readings.flags == Flag.OK]
    gap_starts, gap_stops = spans_of(np.isnan(readings.power_mw))
    return {
        "kind": data.site.kind,
        "unit": "MVA" if readings.unsigned else "MW",
        "step_minutes": grid.step_s // 60,
        "start": instant_of(grid.start_s),
        "end": instant_of(grid.end_s),
        "usable_days": len(usable_mw) / grid.per_day,
        "mean": usable_mw.mean() if len(usable_mw) else np.nan,
        "gaps": len(gap_starts),
        "longest_gap_hours": (gap_stops - gap_starts).max(initial=0) / grid.per_hour,
    }


def _flag_counts(readings: Readings) -> list[dict[str, Any]]:
    grid, flagged = readings.grid, np.flatnonzero(readings.flags)
    codes, firsts, counts = np.unique(
        readings.flags[flagged], return_index=True, return_counts=True
    )
    return [
        {
            "flag": Flag(int(code)).name.lower(),
            "periods": int(count),
            "first": instant_of(grid.start_s + grid.step_s * int(first)),
        }
        for code, first, count in zip(codes, flagged[firsts], counts, strict=True)
    ]


def _flagged(data: SiteData, readings: Readings) -> pd.DataFrame:
    """The rows that were read, each with its flag."""
    grid, seconds = readings.grid, epoch_seconds(data.power["period_start"])
    seconds = seconds[: np.searchsorted(seconds, grid.end_s)]
    at = slice(None) if len(seconds) == grid.size else (seconds - grid.start_s) // grid.step_s
    name, column = pd.Index([data.site.name]), "power_mva" if readings.unsigned else "power_mw"
    columns = {
        "site": pd.Categorical.from_codes(np.zeros(len(seconds), np.int8), name),
        "period_start": data.power["period_start"].array[: len(seconds)],
        column: data.power[column].array[: len(seconds)],
        "flag": flag_names(readings.flags[at]),
    }
    return pd.DataFrame(columns, copy=False)


def _stacked(sites: list[pd.DataFrame]) -> pd.DataFrame:
    """Categories are joined by their codes, which `concat` would turn back into text."""
    names, flags = (union_categoricals([rows.pop(c) for rows in sites]) for c in ("site", "flag"))
    power = pd.concat(sites, ignore_index=True)
    return pd.DataFrame({"site": names, **power, "flag": flags}, copy=False)

"""`forecast`: each site's next 14 days."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from loadprism.devices import part_columns
from loadprism.forecasting.components import median_parts
from loadprism.forecasting.limits import chance_of_passing
from loadprism.forecasting.origins import latest_origin_s
from loadprism.forecasting.outages import Outage
from loadprism.forecasting.protocol import AsOfView
from loadprism.forecasting.record import Record
from loadprism.forecasting.rows import forecast_rows
from loadprism.io.instants import parse_instant
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.network.errors import InputError
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Progress, map_sites, open_executor, successes
from loadprism.pipeline.methods import UNTRAINED, Method
from loadprism.pipeline.resume import Checkpoints, Tables
from loadprism.pipeline.train import load_method
from loadprism.prepare.history import check_history

SITE_S = 0.3
_RECENT_DAYS = 7


class SiteForecast(NamedTuple):
    rows: pd.DataFrame
    recent: pd.DataFrame
    """The last week's usable readings: `period_start` and `power_mw`."""
    issue_time: pd.Timestamp
    """Of the newest weather run; NaT if there was none."""


@dataclass(frozen=True, repr=False)
class ForecastResult:
    """The rows of `forecast`."""

    forecasts: pd.DataFrame
    failures: dict[str, str]
    """The sites that have no rows, and why."""

    def __repr__(self) -> str:
        return "\n".join([repr(self.forecasts), *(f"{s}: {r}" for s, r in self.failures.items())])

    def _repr_html_(self) -> str:
        failed = pd.Series(self.failures, name="failed because").to_frame()
        shown = [self.forecasts, failed] if self.failures else [self.forecasts]
        return "".join(table.to_html(max_rows=20, border=0) for table in shown)


@dataclass(frozen=True)
class ForecastRun:
    """What to forecast, and on which processors."""

    origin: pd.Timestamp | None = None
    until: pd.Timestamp | None = None
    model: str | Path | None = None
    limit_mw: float | None = None
    components: bool = False
    workers: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.limit_mw is not None and not 0 < self.limit_mw < math.inf:
            raise InputError(
                f"The limit is {self.limit_mw} MW. Give a positive size: it applies to import "
                "and export alike."
            )

    def stream(
        self, network: Network, failures: dict[str, str], saved: Checkpoints | None = None
    ) -> Iterator[SiteForecast]:
        """Each site's forecast, in order."""
        method = load_method(Path(self.model)) if self.model else UNTRAINED["structural"]
        origin_s = (
            int(self.origin.timestamp()) if self.origin else latest_origin_s(network, self.until)
        )
        late_s = max(origin_s - int(self.until.timestamp()), 0) if self.until else 0
        has_limits = any(site.limit_mw for site in network.sites.values())
        work = partial(
            _forecast_site,
            method=method,
            origin_s=origin_s,
            outage=Outage(power_lost_s=late_s, runs_missed_s=late_s, weather_late_s=late_s),
            limit_mw=self.limit_mw or (math.nan if has_limits else None),
            components=self.components,
        )
        work_s = SITE_S * len(network.sites)
        with open_executor(self.workers, self.scheduler, work_s=work_s) as pool:
            executor = saved.over(pool) if saved else pool
            outcomes = map_sites(executor, work, network.site_data, network.sites, self.progress)
            for tables in successes(outcomes, failures):
                rows, recent = (table.to_pandas() for table in tables)
                issue_time = rows.pop("issue_time").iloc[0]
                yield SiteForecast(rows, recent, issue_time)


@documented
def forecast(
    source: Source,
    *,
    origin: str | pd.Timestamp | None = None,
    model: str | Path | None = None,
    limit_mw: float | None = None,
    components: bool = False,
    until: str | pd.Timestamp | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> ForecastResult:
    """Thirteen quantiles of each site's reading, for the 14 days from `origin`.

    Args:
        origin: Default: the newest reading or weather run.
        model: A folder that `train` wrote.
        limit_mw: Adds the chance of passing this limit, as import or export.
        components: Adds the parts of the median.
        seed: A forecast draws nothing at random, so every seed gives the same one.
    """
    instants = parse_instant(origin, "origin"), parse_instant(until, "until")
    run = ForecastRun(*instants, model, limit_mw, components, workers, scheduler, progress)
    failures: dict[str, str] = {}
    sites = run.stream(open_network(source, **read), failures)
    return ForecastResult(pd.concat([site.rows for site in sites], ignore_index=True), failures)


def _forecast_site(
    data: SiteData,
    method: Method,
    origin_s: int,
    outage: Outage,
    limit_mw: float | None,
    components: bool,
) -> Tables:
    """`limit_mw` is NaN where each site has its own limit or none, and None if no site has one."""
    known = Record(data, origin_s - outage.power_lost_s, origin_s).known_at(origin_s, outage)
    check_history(known.history)
    result = method(data)(known)
    rows = forecast_rows(known, result)
    if limit_mw is not None:
        limit_mw = (data.site.limit_mw or math.nan) if math.isnan(limit_mw) else limit_mw
        chance = chance_of_passing(result.quantiles_mw, limit_mw).round(4)
        rows["limit_mw"] = float(limit_mw)
        rows["limit_probability"] = math.nan if math.isnan(limit_mw) else chance
    if components:
        parts = part_columns(median_parts(known, result))
        rows = rows.assign(**parts).astype(dict.fromkeys(parts, np.float32))
    issued_s = float(known.runs.issue_s[-1]) if len(known.runs.issue_s) else math.nan
    rows["issue_time"] = pd.to_datetime([issued_s] * len(rows), unit="s", utc=True)
    return tuple(pa.Table.from_pandas(t, preserve_index=False) for t in (rows, _recent(known)))


def _recent(known: AsOfView) -> pd.DataFrame:
    week = slice(-_RECENT_DAYS * known.horizon.per_day, None)
    starts = pd.to_datetime(known.history.grid.seconds[week], unit="s", utc=True)
    return pd.DataFrame({"period_start": starts, "power_mw": known.history.readings_mw[week]})

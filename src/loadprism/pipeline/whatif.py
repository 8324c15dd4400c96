"""`whatif`: each substation and group under real weather, with devices that have yet to come."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Unpack

import numpy as np
import pandas as pd

from loadprism.cards import support
from loadprism.cards.planning import Planning
from loadprism.cards.whatif import UNITS, WhatIf, generators
from loadprism.convex.options import ModelOptions
from loadprism.devices.arrivals import PROFILES, Profile
from loadprism.io.changes import (
    GROWTH,
    Change,
    device_named,
    pairs,
    read_changes,
    read_profile,
    typed_change,
)
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.network.arrays import Floats
from loadprism.network.display import Displayed
from loadprism.network.errors import InputError
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Progress
from loadprism.pipeline.groups import Row, Task, for_parent, sites_then_groups
from loadprism.pipeline.job import Job
from loadprism.pipeline.modelled import Modelled, modelled
from loadprism.prepare.weather import known_by

_SITE_S = 0.5
_YEARS = range(1900, 2200)


@dataclass(frozen=True, repr=False)
class WhatIfResult(Displayed):
    """The rows of `whatif`."""

    figures: pd.DataFrame
    """`site`, `quantity`, `estimate`, `low`, `high`, `unit`, `note` and any `year`."""
    failures: dict[str, str]
    """The sites that have no rows, and why."""

    def shown(self) -> list[str | pd.DataFrame]:
        return [self.figures]


@dataclass(frozen=True)
class _Question:
    until: pd.Timestamp | None
    replay: int | None
    profiles: Mapping[str, Profile]
    years: Sequence[int | None]


@documented
def whatif(
    source: Source,
    *,
    add: str | Iterable[str] | Mapping[str, float] | None = None,
    growth: str | float | None = None,
    changes: Source = None,
    profile: str | Iterable[str] | Mapping[str, Source] | None = None,
    replay: int | None = None,
    until: str | pd.Timestamp | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> WhatIfResult:
    """A year's peak, minimum and overload at each substation and group, as it stands or changed.

    Args:
        add: At each substation: `{"pv": 2, "heat_pump": 500, "ev": 800}`. Generators are in MW.
        growth: Of demand: 0.05 or "5%".
        changes: A table of the same by `site` and `year`.
        profile: For a device, a table of `hour`, `kw` and optionally `temperature_c`.
        replay: The year whose weather is used. Default: every year before `until`.
        seed: The samples are fixed, so every seed gives the same result.
    """
    job = Job.of(until, seed, workers, scheduler, progress)
    return whatif_sites(open_network(source, **read), job, add, growth, changes, profile, replay)


def whatif_sites(
    network: Network,
    job: Job,
    add: str | Iterable[str] | Mapping[str, float] | None,
    growth: str | float | None,
    changes: Source,
    profile: str | Iterable[str] | Mapping[str, Source] | None,
    replay: int | None,
) -> WhatIfResult:
    if replay is not None and replay not in _YEARS:
        raise InputError(f"--replay is {replay!r}, but should be a year, such as 2018.")
    if not network.weather:
        raise InputError(support.NO_WEATHER)
    profiles = dict(PROFILES)
    for text, table in pairs(profile, "--profile"):
        grid, name = read_profile(table), device_named(text, None)
        hours, days_c, kw = (np.asarray(v, np.float64) for v in (grid.columns, grid.index, grid))
        usual = profiles.get(name, Profile(hours, days_c, kw))
        profiles[name] = Profile(hours, days_c, kw, usual.running_kw)
    known = [*generators(), *profiles]
    listed = (
        []
        if changes is None
        else read_changes(changes, [*network.all_sites, *network.groups], known)
    )
    years = sorted({change.year for change in listed}, key=lambda year: year or 0) or [None]
    scenarios = _Scenarios(network, typed_change(pairs(add, "--add"), growth, known), listed, years)
    failures: dict[str, str] = {}
    network = replace(network, weather_forecasts={})
    with job.executor(_SITE_S * len(network.sites)) as executor:
        work = partial(_answer, _Question(job.until, replay, profiles, years))
        results = sites_then_groups(network, job, executor, work, failures, scenarios.at)
        tables = {name: table for name, table in results if len(table)}
    if not tables:
        raise InputError(next(iter(failures.values()), "The input has no substation."))
    done = (tables[name] for name in (*network.sites, *network.groups) if name in tables)
    figures = pd.concat(done, ignore_index=True)
    return WhatIfResult(figures.drop(columns="year") if years == [None] else figures, failures)


class _Scenarios:
    """What each site has gained by each year. A parent gains all that is added under it."""

    def __init__(
        self, network: Network, typed: Change, listed: Sequence[Change], years: Sequence[int | None]
    ) -> None:
        self._network, self._typed, self._years = network, typed, years
        self._rows: dict[str | None, list[Change]] = {}
        self._under: dict[str, list[str]] = {}
        for change in sorted(listed, key=lambda change: change.year or 0):
            self._rows.setdefault(change.site, []).append(change)
        for name in filter(None, self._rows):
            for parent in network.hierarchy.above(name):
                self._under.setdefault(parent, []).append(name)
        self._mean_mw = cache(
            lambda name: float(network.power[name].filter(like="power_m").abs().mean().sum())
        )

    def at(self, name: str) -> list[dict[str, float]]:
        return [self._total(name, year) for year in self._years]

    def _listed(self, name: str | None, year: int | None) -> Mapping[str, float]:
        """A row holds until the site's next one."""
        rows = [row for row in self._rows.get(name, ()) if (row.year or 0) <= (year or 0)]
        return rows[-1].amounts if rows else {}

    def _leaves(self, name: str) -> list[str]:
        sites = self._network.all_sites
        leaves = self._network.hierarchy.leaves(name)
        return [leaf for leaf in leaves if leaf in sites and sites[leaf].kind == "substation"]

    def _total(self, name: str, year: int | None) -> dict[str, float]:
        total, leaves = defaultdict[str, float](float), self._leaves(name)
        for amounts in (self._typed.amounts, self._listed(None, year)):
            for key, amount in amounts.items():
                total[key] += amount * (1 if key == GROWTH else len(leaves))
        for other in (name, *self._under.get(name, ())):
            for key, amount in self._listed(other, year).items():
                if key == GROWTH and other != name and amount:
                    share_mw, all_mw = (
                        sum(map(self._mean_mw, n)) for n in (self._leaves(other), leaves)
                    )
                    amount *= share_mw / all_mw
                total[key] += amount
        return dict(total)


def _answer(question: _Question, task: Task) -> Row:
    data, told, scenarios = task
    site = modelled(data, question.until, ModelOptions(), told=told)
    table = pd.DataFrame()
    if data.site.kind == "substation":
        figures, note = _figures(site, data, question, scenarios)
        table = pd.DataFrame(
            {
                "site": data.site.name,
                "year": np.repeat(np.array(question.years), len(UNITS)),
                "quantity": [*UNITS] * len(scenarios),
                **dict(zip(("estimate", "low", "high"), figures.reshape(-1, 3).T, strict=True)),
                "unit": [*UNITS.values()] * len(scenarios),
                "note": note,
            }
        )
    return data.site.name, table, for_parent(site)


def _figures(
    site: Modelled, data: SiteData, question: _Question, scenarios: Sequence[Mapping[str, float]]
) -> tuple[Floats, str]:
    """Unknown, with the reason, wherever a card would withhold the site's peak."""
    split, standing = site.split, site.standing
    reason = support.why_nothing(split) or (None if site.has_weather else support.NO_WEATHER)
    if standing and not reason:
        reason = (
            support.why_stale(split, standing.past_fit) or Planning(standing).why_not_all_year()
        )
    if reason or not standing:
        return np.full((len(scenarios), len(UNITS), 3), np.nan), str(reason)
    cells = data.weather if question.replay else known_by(data.weather, question.until)
    asked = WhatIf.of(standing, cells, question.replay, question.profiles)
    count = len(asked.years)
    weather = (
        f"{question.replay}'s weather"
        if question.replay
        else f"{count} year{'s' * (count > 1)} of weather"
    )
    return asked.figures(scenarios), f"Under {weather}.{support.findings_of(split)}"

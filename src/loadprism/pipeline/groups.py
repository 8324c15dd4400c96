"""Groups, run after their members as sites of their own, on the sum of normal running."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from loadprism.neighbours.neighbourhood import km_between
from loadprism.neighbours.survey import FromNeighbours
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.grid import Grid
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Failure, Workers, successes
from loadprism.pipeline.job import Job
from loadprism.pipeline.modelled import Modelled
from loadprism.pipeline.surveys import Surveys
from loadprism.prepare.series import regridded

Row: TypeAlias = tuple[Any, ...]


class Task(NamedTuple):
    data: SiteData
    told: FromNeighbours | None
    detail: Any
    """Whatever else the work needs to know of this site."""


def for_parent(site: Modelled) -> pa.Table:
    """What a site's result must end in: its power in normal running, if a group may need it."""
    history = site.split.history
    power_mw = site.normal_mw["normal_mw"] if history.site.parent else np.empty(0)
    grid = {"start_s": str(history.grid.start_s), "step_s": str(history.grid.step_s)}
    return pa.table({"power_mw": power_mw}, metadata=grid)


def sites_then_groups(
    network: Network,
    job: Job,
    executor: Workers,
    work: Callable[[Task], Row],
    failures: dict[str, str],
    detail: Callable[[str], Any] = str,
    one_by_one: bool = False,
) -> Iterator[Row]:
    """The results of `work`, without their last part, which is `for_parent`."""
    surveys, sums = Surveys(network, executor, job.until, one_by_one), _Sums(network)

    def load(name: str) -> Task:
        data, told = (sums.load(name), None) if name in network.groups else surveys.load(name)
        return Task(data, told, detail(name))

    def outcomes() -> Iterator[tuple[str, Row | Failure]]:
        for name, outcome in job.outcomes(executor, work, load, surveys.names):
            if not isinstance(outcome, Failure):
                sums.add(name, outcome[-1])
            yield name, outcome
        yield from job.outcomes(executor, work, load, network.groups)

    return (result[:-1] for result in successes(outcomes(), failures))


def group_data(network: Network, name: str) -> SiteData:
    """A group with the weather of its most central member, and that one's place if it has none."""
    members = [network.sites[member] for member in network.hierarchy.members(name)]
    if not members:
        raise InputError(f"Group {name!r} has no members that are not behind another site.")
    central = network.site_data(members[int(np.median(km_between(members), axis=1).argmin())].name)
    group, near = network.groups[name], central.site
    if np.isnan(group.latitude + group.longitude):
        group = replace(group, latitude=near.latitude, longitude=near.longitude)
    group = replace(
        group, timezone=group.timezone or near.timezone, holidays=group.holidays or near.holidays
    )
    return SiteData(group, pd.DataFrame(), central.weather, central.weather_forecasts)


class _Sums:
    """Each group's power, in the periods that all its members have."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._awaited = {name: set(network.hierarchy.members(name)) for name in network.groups}
        self._sums: dict[str, tuple[Grid, Floats]] = {}

    def add(self, name: str, table: pa.Table) -> None:
        start_s, step_s = (int(table.schema.metadata[key]) for key in (b"start_s", b"step_s"))
        own = Grid(start_s, step_s, len(table)), table["power_mw"].to_numpy()
        for group in self._network.hierarchy.above(name):
            if name in self._awaited.get(group, ()):
                self._awaited[group].remove(name)
                self._sums[group] = _sum(self._sums[group], own) if group in self._sums else own

    def load(self, name: str) -> SiteData:
        if lacking := sorted(self._awaited[name]):
            raise InputError(f"Its member {lacking[0]!r} failed, and cannot be counted as zero.")
        data, (grid, power_mw) = group_data(self._network, name), self._sums[name]
        if np.isnan(power_mw).all():
            raise InputError(f"The members of group {name!r} have no period in common.")
        power = pd.DataFrame({"period_start": grid.times, "power_mw": power_mw}).dropna()
        return replace(data, power=power)


def _sum(*series: tuple[Grid, Floats]) -> tuple[Grid, Floats]:
    grids = [grid for grid, _ in series]
    start_s, step_s = max(g.start_s for g in grids), min(g.step_s for g in grids)
    both = Grid(start_s, step_s, max((min(g.end_s for g in grids) - start_s) // step_s, 1))
    return both, np.sum([regridded(power_mw, grid, both) for grid, power_mw in series], axis=0)

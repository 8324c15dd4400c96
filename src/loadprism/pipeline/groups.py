"""Groups, run after their members as sites of their own, on the sum of normal running."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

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

type Row = tuple[Any, ...]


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
    surveys, sums = Surveys(network, executor, job.until, one_by_one), GroupSums(network, summed)

    def load(name: str) -> Task:
        data, told = (
            (_summed(network, name, sums), None) if name in network.groups else surveys.load(name)
        )
        return Task(data, told, detail(name))

    def outcomes() -> Iterator[tuple[str, Row | Failure]]:
        for name, outcome in job.outcomes(executor, work, load, surveys.names):
            if not isinstance(outcome, Failure):
                sums.add(name, _normal_running(outcome[-1]))
            yield name, outcome
        yield from job.outcomes(executor, work, load, network.groups)

    return (result[:-1] for result in successes(outcomes(), failures))


def group_data(network: Network, name: str) -> SiteData:
    """A group with the weather of its most central member, and that one's place if it has none."""
    members = [network.sites[member] for member in members_of(network, name)]
    central = network.site_data(members[int(np.median(km_between(members), axis=1).argmin())].name)
    group, near = network.groups[name], central.site
    if np.isnan(group.latitude + group.longitude):
        group = replace(group, latitude=near.latitude, longitude=near.longitude)
    group = replace(
        group, timezone=group.timezone or near.timezone, holidays=group.holidays or near.holidays
    )
    return SiteData(group, pd.DataFrame(), central.weather, central.weather_forecasts)


class GroupSums[T]:
    """Adds each site's figures to those of the groups that it is a member of."""

    def __init__(self, network: Network, plus: Callable[[T, T], T]) -> None:
        self._hierarchy, self._plus, self._sums = network.hierarchy, plus, dict[str, T]()
        self._awaited = {name: set(network.hierarchy.members(name)) for name in network.groups}

    def groups_of(self, name: str) -> list[str]:
        return [g for g in self._hierarchy.above(name) if name in self._awaited.get(g, ())]

    def add(self, name: str, own: T) -> list[str]:
        """Returns the groups that this site completes."""
        groups = self.groups_of(name)
        for group in groups:
            self._awaited[group].remove(name)
            self._sums[group] = self._plus(self._sums[group], own) if group in self._sums else own
        return [group for group in groups if not self._awaited[group]]

    def total(self, group: str) -> T:
        if lacking := sorted(self._awaited[group]):
            raise member_failed(lacking[0])
        if group not in self._sums:
            raise _no_members(group)
        return self._sums[group]

    def forget(self, group: str) -> None:
        del self._sums[group]


def member_failed(name: str) -> InputError:
    return InputError(f"Its member {name!r} failed, and cannot be counted as zero.")


def _no_members(group: str) -> InputError:
    return InputError(f"Group {group!r} has no members that are not behind another site.")


def members_of(network: Network, group: str) -> list[str]:
    if not (members := network.hierarchy.members(group)):
        raise _no_members(group)
    return members


def _normal_running(table: pa.Table) -> tuple[Grid, Floats]:
    start_s, step_s = (int(table.schema.metadata[key]) for key in (b"start_s", b"step_s"))
    return Grid(start_s, step_s, len(table)), table["power_mw"].to_numpy()


def _summed(network: Network, name: str, sums: GroupSums[tuple[Grid, Floats]]) -> SiteData:
    (grid, power_mw), data = sums.total(name), group_data(network, name)
    if np.isnan(power_mw).all():
        raise InputError(f"The members of group {name!r} have no period in common.")
    power = pd.DataFrame({"period_start": grid.times, "power_mw": power_mw}).dropna()
    return replace(data, power=power)


def summed(*series: tuple[Grid, Floats]) -> tuple[Grid, Floats]:
    """On the finest grid, in the periods that they all have."""
    grids = [grid for grid, _ in series]
    start_s, step_s = max(g.start_s for g in grids), min(g.step_s for g in grids)
    both = Grid(start_s, step_s, max((min(g.end_s for g in grids) - start_s) // step_s, 1))
    return both, np.sum([regridded(power_mw, grid, both) for grid, power_mw in series], axis=0)

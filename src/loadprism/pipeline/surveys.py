"""Sites loaded with what their neighbours tell of them."""

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from loadprism.forecasting.borrowing import (
    HISTORY_DAYS,
    LEAST_STALL_S,
    LONGEST_STALL_DAYS,
    NEIGHBOURS,
    since,
)
from loadprism.neighbours.neighbourhood import SiteMap, km_between
from loadprism.neighbours.survey import FromNeighbours, SurveyData, survey
from loadprism.network.errors import InputError, NoReadingsError
from loadprism.network.grid import DAY_S, instant_of
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Failure, Workers, map_sites
from loadprism.prepare.flags import Flag
from loadprism.prepare.readings import readings_of

_LATELY_S = 28 * DAY_S


class Surveys:
    """Loads sites in the order of `names`, and holds only the neighbourhood that it is in."""

    def __init__(
        self,
        network: Network,
        executor: Workers,
        until: pd.Timestamp | None,
        one_by_one: bool = False,
    ) -> None:
        self._network, self._whole = network, network.whole()
        parts = list(SiteMap(network.all_sites).neighbourhoods(network.sites))
        self._parts = {part.own[0]: part for part in parts}
        self._part_of = {name: part.own[0] for part in parts for name in part.own}
        order = {key: i for i, key in enumerate(self._parts)}
        self.names = sorted(network.sites, key=lambda n: order.get(self._part_of.get(n, ""), -1))
        self._outcomes: Iterator[tuple[str, dict[str, FromNeighbours] | Failure]] = map_sites(
            executor,
            partial(survey, until=until, one_by_one=one_by_one),
            self._data,
            self._parts,
            ahead=1,
        )
        self._held: dict[str, dict[str, FromNeighbours] | Failure] = {}

    def load(self, name: str) -> tuple[SiteData, FromNeighbours | None]:
        return self._network.site_data(name), self.told(name)

    def told(self, name: str) -> FromNeighbours | None:
        if (key := self._part_of.get(name)) is None:
            return None
        while key not in self._held:
            # The last one stays, in case a site of it must be run again.
            self._held = dict([*list(self._held.items())[-1:], next(self._outcomes)])
        if isinstance(told := self._held[key], Failure):
            raise InputError(f"Its neighbourhood could not be worked out: {told.reason}")
        return told.get(name)

    def _data(self, key: str) -> SurveyData:
        part, members = self._parts[key], []
        for name in part.members:
            with suppress(InputError):  # that site's own fit reports it
                members.append(self._whole.readings_data(name))
        own = [data.site for data in members if data.site.name in part.own]
        if own:
            central = int(np.median(km_between(own), axis=1).argmin())
            members.insert(
                0,
                replace(
                    members.pop(central), weather=self._whole.site_data(own[central].name).weather
                ),
            )
        return SurveyData(tuple(members), part.own)


class Lenders:
    """Loads sites for forecasts from `first_s` on, each with its neighbours' recent readings."""

    def __init__(self, network: Network, first_s: int) -> None:
        self._network, self._map = network, SiteMap(network.all_sites)
        self._first_s = first_s - (HISTORY_DAYS + LONGEST_STALL_DAYS) * DAY_S

    def load(self, name: str, without: Container[str] = ()) -> SiteData:
        neighbours = []
        for other in (n for n in self._map.nearest(name, NEIGHBOURS) if n not in without):
            with suppress(InputError):  # that site's own forecast reports it
                neighbours.append(since(self._network.readings_data(other), self._first_s))
        return replace(self._network.site_data(name), neighbours=tuple(neighbours))

    def load_if_stalled(self, name: str, origin_s: int) -> SiteData:
        """Most meters are live, and are spared the cost."""
        data = self._network.site_data(name)
        with suppress(NoReadingsError):
            lately = readings_of(since(data, origin_s - _LATELY_S), instant_of(origin_s))
            if (
                lately.grid.seconds[lately.flags == Flag.OK].max(initial=0)
                > origin_s - LEAST_STALL_S
            ):
                return data
        return self.load(name)

"""A network cut into small groups of near sites, so that work grows only in step with its size."""

from collections.abc import Collection, Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.network.nearest import EARTH_RADIUS_KM, km_from, on_sphere
from loadprism.network.site import Site

REACH_KM = 80.0
"""Sites farther apart than this share too little weather to tell each other much."""
_MOST_OWN, _MOST_MEMBERS = 24, 48
"""On `ausgrid`, 20 neighbours fill a gap within 2% as well as 60 do."""


class Neighbourhood(NamedTuple):
    own: tuple[str, ...]
    """The sites whose results come from it. Each site is in one."""
    members: tuple[str, ...]
    """Those, and then the sites around them."""


class SiteMap:
    """Where the sites lie. Nothing here depends on their order, or on which of them are wanted."""

    def __init__(self, sites: Mapping[str, Site]) -> None:
        self._sites = sites
        self._names = sorted(n for n, s in sites.items() if np.isfinite(s.latitude + s.longitude))
        self._points = on_sphere([(sites[n].latitude, sites[n].longitude) for n in self._names])

    def nearest(self, name: str, count: int) -> list[str]:
        """Up to so many other sites within reach, the nearest first."""
        km = km_from(self._sites[name], self._points)
        near = np.flatnonzero(km <= REACH_KM)
        names = (self._names[i] for i in near[np.argsort(km[near], kind="stable")][: count + 1])
        return [other for other in names if other != name][:count]

    def neighbourhoods(self, wanted: Collection[str]) -> Iterator[Neighbourhood]:
        """Those that hold a wanted site, and have more than one member."""
        for part in self._parts(np.arange(len(self._names))):
            own = [self._names[i] for i in part]
            if any(name in wanted for name in own):
                ranks = zip_longest(*(self.nearest(name, _MOST_MEMBERS) for name in own))
                around = (name for rank in ranks for name in rank if name is not None)
                members = tuple(dict.fromkeys([*own, *around]))[:_MOST_MEMBERS]
                if len(members) > 1:
                    yield Neighbourhood(tuple(own), members)

    def _parts(self, part: Ints) -> Iterator[Ints]:
        """Halves of halves, until each is few and near."""
        if not len(part):
            return
        extent = np.ptp(self._points[part], axis=0)
        along = self._points[part, extent.argmax()]
        order = np.argsort(along, kind="stable")
        is_wide = extent.max() * EARTH_RADIUS_KM > 2 * REACH_KM
        if len(part) <= _MOST_OWN and not is_wide:
            yield part
            return
        cut = len(part) // 2 if len(part) > _MOST_OWN else int(np.diff(along[order]).argmax()) + 1
        for half in np.split(order, [cut]):
            yield from self._parts(np.sort(part[half]))


def km_between(sites: Collection[Site]) -> Floats:
    points = on_sphere([(site.latitude, site.longitude) for site in sites])
    return np.array([km_from(site, points) for site in sites])

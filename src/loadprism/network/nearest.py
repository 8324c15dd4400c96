"""Find the few weather tables that a site needs, among many."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats
from loadprism.network.site import Site
from loadprism.network.vocabulary import WEATHER

type Place = str | tuple[float, float] | None
"""Where weather belongs: a site's name, a cell's (latitude, longitude), or None for everywhere."""

CELLS_BLENDED = 4
FARTHEST_KM = 200.0
"""Beyond this, a cell says too little about a site's sky to be used."""

_CELLS_SEARCHED = 12
EARTH_RADIUS_KM = 6371.0
_BLOCK = np.timedelta64(6, "h")


class WeatherIndex:
    """Where each table lies and when it has each variable, worked out once for all sites."""

    def __init__(self, tables: Mapping[Place, pd.DataFrame]) -> None:
        self._tables = tables
        self._places = set(tables)
        self._cells = sorted(place for place in self._places if isinstance(place, tuple))
        self._points = on_sphere(self._cells)
        self._blocks: dict[Place, dict[str, int]] = {}

    def around(self, site: Site) -> Iterator[tuple[float, pd.DataFrame]]:
        """Distances and tables: the site's own, then cells, nearest first, then the shared one."""
        if site.name in self._places:
            yield 0.0, self._tables[site.name]
        yield from self._needed_cells(site)
        if None in self._places:
            yield 0.0, self._tables[None]

    def _needed_cells(self, site: Site) -> Iterator[tuple[float, pd.DataFrame]]:
        """Each cell with the variables for which, at some time, it is among the nearest."""
        km = km_from(site, self._points)
        near = np.flatnonzero(km <= FARTHEST_KM)
        if np.isfinite(km).any() and not near.size:
            # Only the distance travels, so that the site's own work can fail with it.
            yield float(km.min()), self._tables[self._cells[km.argmin()]].iloc[:0]
        # held[name][k]: the blocks of time in which more than k nearer cells have the variable.
        held = {name: [0] * CELLS_BLENDED for name in WEATHER}
        for i in near[np.argsort(km[near], kind="stable")][:_CELLS_SEARCHED]:
            needed = set()
            for name, blocks in self._blocks_of(self._cells[i]).items():
                if blocks & ~held[name][-1]:
                    needed.add(name)
                for k in range(CELLS_BLENDED):
                    held[name][k], blocks = held[name][k] | blocks, held[name][k] & blocks
            if needed:
                table = self._tables[self._cells[i]]
                spare = [name for name in table if name in WEATHER and name not in needed]
                yield float(km[i]), table.drop(columns=spare) if spare else table

    def _blocks_of(self, cell: Place) -> dict[str, int]:
        """For each variable, a bit for each six hours of history in which the cell has it."""
        if cell not in self._blocks:
            table = self._tables[cell]
            times = pd.DatetimeIndex(table["period_start"]).to_numpy("datetime64[s]")
            block = np.maximum((times - np.datetime64("1900-01-01")) // _BLOCK, 0)
            self._blocks[cell] = {
                name: int.from_bytes(
                    np.packbits(
                        np.bincount(block[table[name].notna().to_numpy()]) > 0, bitorder="little"
                    ).tobytes(),
                    "little",
                )
                for name in WEATHER
                if name in table
            }
        return self._blocks[cell]


def km_from(site: Site, points: Floats) -> Floats:
    """Great-circle distances to points that `on_sphere` gave."""
    chords = np.linalg.norm(points - on_sphere([(site.latitude, site.longitude)]), axis=1)
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1)))


def on_sphere(degrees: Sequence[tuple[float, float]]) -> Floats:
    """Pairs of latitude and longitude as unit vectors."""
    latitude, longitude = np.radians(np.reshape(degrees, (-1, 2))).T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])

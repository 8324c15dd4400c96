"""A synthetic network of any size, made one site at a time."""

import functools
import math
from pathlib import Path

import numpy as np
import pandas as pd

from loadprism.devices import devices_at, net_of
from loadprism.devices.device import Simulated
from loadprism.devices.solar import Solar
from loadprism.io.folder import SYNTHETIC
from loadprism.io.save import save_weather
from loadprism.io.writers import table_stream, write_csv
from loadprism.neighbours.neighbourhood import SiteMap
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, HOUR_S, YEAR_DAYS, YEAR_S, Grid
from loadprism.network.nearest import Place
from loadprism.network.network import Network
from loadprism.network.site import Site
from loadprism.prepare.calendar import calendar_of
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.sun import sun_over
from loadprism.simulate import sites
from loadprism.simulate.weather import Climate

LABEL = f"{SYNTHETIC}: every site, reading and weather value here is invented."
END = pd.Timestamp("2025-07-01", tz="UTC")
_ISSUE = END - pd.Timedelta(hours=6)
_CENTRE = Site("centre", 51.2, -1.8, "Europe/London", "GB-ENG")
_CELL_DEG = 0.125
_SWITCHING_SITE, _SWITCHED_AT, _SWITCHED_DAYS = 5, 0.85, 14
DEMO_SITES = 10
_LOCAL_SHARE = 0.03  # of the variance of a cell's weather
_REGION, _CELL, _RUN, _RECIPE, _PLACE, _FLOWS, _FAULTS = range(7)  # streams of random numbers


def refuse_real_network(folder: Path) -> None:
    """A network folder is somebody's data, unless it carries the synthetic label."""
    label = folder / "README.md"
    if any(folder.glob("*")) and not (label.is_file() and LABEL.encode() in label.read_bytes()):
        raise InputError(f"The demo would overwrite the files in {folder}. Choose another --out.")


class SyntheticNetwork:
    """Half-hourly readings up to `END`, hourly weather, and one forecast run for the days after.

    The first five sites are those of `sites.RECIPES`; any more are variations on them. The
    sixth hands a fifth of its demand to the two nearest substations for a fortnight.
    """

    def __init__(self, size: int = 5, years: float = 3, seed: int = 0) -> None:
        self._seed = seed
        days = round(years * YEAR_DAYS)
        start_s = int(END.timestamp()) - days * DAY_S
        self._past = Grid(start_s, HOUR_S // 2, days * 48)
        grid = Grid(start_s, HOUR_S // 2, (days + 15) * 48)
        self._climate = Climate(grid, sun_over(grid, _CENTRE.latitude, _CENTRE.longitude))
        self._regional = self._climate.anomalies(self._rng(_REGION))
        self._side = min(math.ceil(math.sqrt(size / 5)), 8)
        self._conditions = functools.lru_cache(maxsize=1)(self._conditions_in)
        sorts = list(sites.RECIPES)
        names = [sorts[i % 5] + (f"-{i // 5 + 1}" if i >= 5 else "") for i in range(size)]
        self._index = {name: i for i, name in enumerate(names)}
        self.recipes = {
            name: sites.RECIPES.get(name)
            or sites.varied(sites.RECIPES[sorts[i % 5]], self._rng(_RECIPE, i))
            for name, i in self._index.items()
        }
        self.sites = {name: self._site(name) for name in names}

    def network(self) -> Network:
        """The whole network, in memory."""
        observed, runs = self._weather_by_place()
        power = {name: self.power(name) for name in self.sites}
        return Network(
            self.sites,
            power,
            observed,
            runs,
            register=self._register(),
            notes=(LABEL,),
            name="Demo network",
        )

    def save(self, folder: Path) -> None:
        """Write a network folder, holding one site in memory at a time."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "README.md").write_text(f"{LABEL}\n", encoding="utf-8")
        columns = ["latitude", "longitude", "timezone", "holidays", "kind", "limit_mw"]
        rows = [
            {"site": name} | {c: getattr(site, c) for c in columns}
            for name, site in self.sites.items()
        ]
        write_csv(pd.DataFrame(rows), folder / "sites.csv")
        write_csv(self._register(), folder / "register.csv")
        with table_stream(folder / "power.parquet") as append:
            for name in self.sites:
                append(self.power(name).assign(site=name))
        observed, runs = self._weather_by_place()
        save_weather(observed, list(observed), folder / "weather.parquet")
        save_weather(runs, list(runs), folder / "weather_forecasts.parquet")

    def power(self, name: str) -> pd.DataFrame:
        """A site's readings."""
        rng = self._rng(_FAULTS, self._index[name])
        readings = sites.metered(self.recipes[name], self.components(name), self._past.per_day, rng)
        if share := self._transfer_shares.get(name):
            source = list(self.sites)[_SWITCHING_SITE]
            start = round(_SWITCHED_AT * self._past.size)
            span = slice(start, start + _SWITCHED_DAYS * self._past.per_day)
            readings[span] = (readings[span] + share * self.components(source)["base"][span]).round(
                3
            )
        return pd.DataFrame({"period_start": self._past.times, "power_mw": readings})

    @functools.cached_property
    def _transfer_shares(self) -> dict[str, float]:
        """Of the switching site's demand, that each site gains."""
        if len(self.sites) <= _SWITCHING_SITE:
            return {}
        source = list(self.sites)[_SWITCHING_SITE]
        substations = {name: site for name, site in self.sites.items() if site.kind == "substation"}
        return {source: -0.2} | dict.fromkeys(SiteMap(substations).nearest(source, 2), 0.1)

    def components(self, name: str) -> dict[str, Floats]:
        """A site's true flows in MW, aligned with its readings."""
        return {part: true.power_mw for part, true in self._simulated(name).items()}

    def truth(self) -> pd.DataFrame:
        """`site`, `quantity` and `truth`: what each card should say."""
        rows = [(name, *item) for name in self.sites for item in self._true_card(name).items()]
        return pd.DataFrame(rows, columns=["site", "quantity", "truth"])

    def _simulated(self, name: str) -> dict[str, Simulated]:
        rng = self._rng(_FLOWS, self._index[name])
        return sites.simulate_site(self.recipes[name], self._conditions(self._cell(name)), rng)

    def _true_card(self, name: str) -> dict[str, float]:
        true, devices = self._simulated(name), devices_at(self.sites[name].kind)
        card = {
            quantity.name: true[device.name].card[quantity.name] * quantity.unit.per_mw
            for device in devices
            for quantity in device.quantities
            if quantity.name in true[device.name].card
        }
        if self.recipes[name].demand_mw:
            loads = {
                k: true[k].power_mw for k in ("base", *(d.name for d in devices if d.sign > 0))
            }
            card["peak_demand"] = net_of(loads)[
                self._past.seconds >= self._past.end_s - YEAR_S
            ].max()
        return card

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *stream])

    def _cell(self, name: str) -> int:
        """Neighbours in the list share a cell, so that its shapes are computed once."""
        return self._index[name] * self._side**2 // len(self._index)

    def _place(self, cell: int) -> tuple[float, float]:
        north, east = (i - (self._side - 1) / 2 for i in divmod(cell, self._side))
        return _CENTRE.latitude + north * _CELL_DEG, _CENTRE.longitude + east * _CELL_DEG

    def _site(self, name: str) -> Site:
        recipe = self.recipes[name]
        offset = self._rng(_PLACE, self._index[name]).uniform(-0.5, 0.5, 2) * _CELL_DEG
        latitude, longitude = (offset + self._place(self._cell(name))).round(4).tolist()
        return Site(
            name,
            latitude,
            longitude,
            _CENTRE.timezone,
            _CENTRE.holidays,
            kind=recipe.kind,
            limit_mw=recipe.limit_mw,
        )

    def _anomalies(self, cell: int) -> Floats:
        local = self._climate.anomalies(self._rng(_CELL, cell))
        return math.sqrt(1 - _LOCAL_SHARE) * self._regional + math.sqrt(_LOCAL_SHARE) * local

    def _weather_by_place(self) -> tuple[dict[Place, pd.DataFrame], dict[Place, pd.DataFrame]]:
        """Each cell's observed weather, and its forecast run."""
        observed: dict[Place, pd.DataFrame] = {}
        runs: dict[Place, pd.DataFrame] = {}
        for cell in range(self._side**2):
            place, anomalies = self._place(cell), self._anomalies(cell)
            foreseen = self._climate.foreseen(anomalies, int(_ISSUE.timestamp()), self._rng(_RUN))
            real, run = self._climate.hourly(anomalies), self._climate.hourly(foreseen)
            observed[place] = real[real["period_start"] < END]
            run = run[run["period_start"] >= _ISSUE].reset_index(drop=True)
            runs[place] = run.assign(issue_time=_ISSUE)
        return observed, runs

    def _conditions_in(self, cell: int) -> Conditions:
        past, weather = self._past, self._climate.weather(self._anomalies(cell))
        weather = {name: values[: past.size] for name, values in weather.items()}
        sun = sun_over(past, *self._place(cell))
        return Conditions(_CENTRE, past, calendar_of(past, _CENTRE), sun, weather)

    def _register(self) -> pd.DataFrame:
        """Each July's registered solar, which misses a share of what is connected."""
        rows = [
            (
                name,
                END - pd.DateOffset(years=back + 1),
                solar.size_mw * recipe.registered_share / (1 + solar.growth) ** back,
            )
            for name, recipe in self.recipes.items()
            for solar in [recipe.installed(Solar())]
            for back in reversed(range(math.ceil(round(self._past.size / 48 / YEAR_DAYS, 1))))
        ]
        return pd.DataFrame(rows, columns=["site", "date", "pv_capacity_mw"]).round(
            {"pv_capacity_mw": 2}
        )

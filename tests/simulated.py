"""Sites from `loadprism.simulate`, in the forms that tests want."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.devices import net_of
from loadprism.devices.device import Installation
from loadprism.devices.solar import FARM
from loadprism.forecasting.record import Record
from loadprism.network.grid import DAY_S, Grid, instant_of
from loadprism.network.network import Cell, Network, SiteData
from loadprism.network.site import Site
from loadprism.prepare.conditions import conditions_of
from loadprism.simulate.sites import Recipe, simulate_site
from loadprism.simulate.weather import Climate

START_S = int(pd.Timestamp("2022-01-01", tz="UTC").timestamp())


def day(number):
    """Noon of a day of the record, as an origin."""
    return START_S + number * DAY_S + DAY_S // 2


def view(data, origin_s, scenario="fresh", stand_in=True):
    return Record(data, origin_s, origin_s, observed_stands_in=stand_in).known_at(
        origin_s, scenario
    )


def network_of(*sites):
    """Sites that share the first one's observed weather."""
    return Network(
        {data.site.name: data.site for data in sites},
        {data.site.name: data.power for data in sites},
        {None: sites[0].weather[0].table},
    )


@dataclass(frozen=True)
class SimulatedSite:
    """Hourly unless `step_s` says otherwise. Heating is 1 MW per 10 °C below 15.5 °C."""

    days: int = 240
    kind: str = "substation"
    pv_mw: float = 1.0
    latitude: float = 51.0
    step_s: int = 3600
    name: str = "invented"
    seed: int = 0

    @cached_property
    def grid(self):
        return Grid(START_S, self.step_s, self.days * DAY_S // self.step_s)

    @cached_property
    def recipe(self):
        solar = {"pv": Installation(self.pv_mw, FARM)}
        return {
            "substation": Recipe(2.0, devices={"heating": Installation(1.0), **solar}),
            "solar": Recipe(devices=solar),
            "wind": Recipe(devices={"wind": Installation(5.0)}),
        }[self.kind]

    @cached_property
    def conditions(self):
        site = Site(self.name, self.latitude, 0.0, "UTC", "GB-ENG", self.kind)
        bare = conditions_of(site, self.grid, ())
        climate = Climate(self.grid, bare.sun, int(np.sign(self.latitude)))
        anomalies = climate.anomalies(np.random.default_rng([self.seed, 0]))
        return replace(bare, weather=climate.weather(anomalies))

    @cached_property
    def weather(self):
        return pd.DataFrame({"period_start": self.grid.times, **self.conditions.weather})

    @cached_property
    def parts_mw(self):
        true = simulate_site(self.recipe, self.conditions, np.random.default_rng([self.seed, 1]))
        return {name: part.power_mw for name, part in true.items()}

    @cached_property
    def power_mw(self):
        return net_of(self.parts_mw) * (1 if self.kind == "substation" else -1) + 0.0

    @cached_property
    def data(self):
        power = pd.DataFrame({"period_start": self.grid.times, "power_mw": self.power_mw})
        return SiteData(self.conditions.site, power, (Cell(0.0, self.weather),))

    def with_runs(self, days, change=lambda run: run):
        """The site with a run issued at 06:00 on each of these days: the truth, changed."""
        runs = []
        for number in days:
            issue = instant_of(day(number) - 6 * 3600)
            lead = self.weather["period_start"] - issue
            run = self.weather[lead.between(pd.Timedelta(0), pd.Timedelta(days=15))]
            runs.append(change(run.assign(issue_time=issue)))
        table = pd.concat(runs).sort_values("period_start", kind="stable")
        return replace(self.data, weather_forecasts=(Cell(0.0, table),))

    def actual_mw(self, known):
        return known.horizon.place(self.grid.seconds, self.power_mw)


_METERS = SimulatedSite(days=500, step_s=1800, name="here")
SITE, GRID, SUN = _METERS.conditions.site, _METERS.grid, _METERS.conditions.sun


def demand_mw():
    return _METERS.parts_mw["base"] + _METERS.parts_mw["heating"] / 2


def solar_mw():
    """A farm that clips at 1 MW."""
    return np.minimum(1.3 * _METERS.parts_mw["pv"], 1)


def wind_mw():
    """A farm that stands still in calms and holds 1 MW in gales."""
    return np.clip((_METERS.conditions.hub_wind_m_s - 3) / 12, 0, 1)


def site_data(power_mw, site=SITE, **fields):
    power = pd.DataFrame({"period_start": GRID.times[: len(power_mw)], "power_mw": power_mw})
    return SiteData(site, power, **fields)


def weather_table(seconds, **variables):
    times = pd.to_datetime(np.asarray(seconds), unit="s", utc=True)
    return pd.DataFrame({"period_start": times, **variables})

"""A synthetic site for tests of forecasts: simple, known responses to weather that persists."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from loadprism.forecasting.record import Record
from loadprism.network.grid import DAY_S, Grid
from loadprism.network.network import Cell, Network, SiteData
from loadprism.network.site import Site
from loadprism.physics import pv, sky, wind
from loadprism.prepare.sun import sun_over

START_S = int(pd.Timestamp("2022-01-01", tz="UTC").timestamp())


def day(number):
    """Noon of a day of the record, as an origin."""
    return START_S + number * DAY_S + DAY_S // 2


def instant(second):
    return pd.Timestamp(second, unit="s", tz="UTC")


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
class Invented:
    """Hourly unless `step_s` says otherwise. Heating is 1 MW per 10 °C below 15.5 °C."""

    days: int = 240
    kind: str = "substation"
    pv_mw: float = 1.0
    latitude: float = 51.0
    step_s: int = 3600
    name: str = "invented"

    @cached_property
    def grid(self):
        return Grid(START_S, self.step_s, self.days * DAY_S // self.step_s)

    def noise(self, stream, memory_days):
        """Unit variance, and autocorrelated."""
        keep = np.exp(-1 / (memory_days * self.grid.per_day))
        shocks = np.random.default_rng(stream).standard_normal(self.grid.size)
        return lfilter([np.sqrt(1 - keep**2)], [1, -keep], shocks)

    @cached_property
    def sun(self):
        return sun_over(self.grid, self.latitude, 0.0)

    @cached_property
    def weather(self):
        days = (self.grid.seconds - START_S) / DAY_S
        season = -np.sign(self.latitude) * np.cos(2 * np.pi * (days - 20) / 365.25)
        clearness = 0.6 + 0.4 * np.tanh(self.noise(2, 0.7))
        return pd.DataFrame(
            {
                "period_start": self.grid.times,
                "temperature_c": 9 + 5 * season + 3.5 * self.noise(1, 3),
                "ghi_w_m2": clearness * sky.clear_sky_ghi(self.sun),
                "wind_speed_100m_m_s": 7 * np.exp(0.4 * self.noise(3, 1)),
            }
        )

    @cached_property
    def solar_mw(self):
        air_c, ghi = (self.weather[name].to_numpy() for name in ("temperature_c", "ghi_w_m2"))
        light = sky.split(ghi, self.sun)
        return self.pv_mw * pv.plant(light, self.sun, air_c, self.latitude, pv.Plane())

    @cached_property
    def power_mw(self):
        error = 0.04 * self.noise(4, 0.1) + 0.04 * self.noise(5, 8)
        if self.kind == "solar":
            return self.solar_mw * (1 + error)
        if self.kind == "wind":
            speed = self.weather["wind_speed_100m_m_s"].to_numpy()
            return 5 * wind.power_curve(speed * (1 + error), 9.0)
        clock = self.grid.times
        base = 2 - 0.5 * np.cos(2 * np.pi * (clock.hour - 5) / 24) - 0.3 * (clock.day_of_week >= 5)
        air_c = self.weather["temperature_c"].ewm(span=12 * self.grid.per_hour).mean()
        return (
            np.asarray(base) + np.maximum(15.5 - air_c.to_numpy(), 0) / 10 - self.solar_mw + error
        )

    @cached_property
    def data(self):
        site = Site(self.name, self.latitude, 0.0, "UTC", "GB-ENG", self.kind)
        power = pd.DataFrame({"period_start": self.grid.times, "power_mw": self.power_mw})
        return SiteData(site, power, (Cell(0.0, self.weather),))

    def with_runs(self, days, change=lambda run: run):
        """The site with a run issued at 06:00 on each of these days: the truth, changed."""
        runs = []
        for number in days:
            issue = instant(day(number) - 6 * 3600)
            lead = self.weather["period_start"] - issue
            run = self.weather[lead.between(pd.Timedelta(0), pd.Timedelta(days=15))]
            runs.append(change(run.assign(issue_time=issue)))
        table = pd.concat(runs).sort_values("period_start", kind="stable")
        return replace(self.data, weather_forecasts=(Cell(0.0, table),))

    def actual_mw(self, known):
        return known.horizon.place(self.grid.seconds, self.power_mw)

"""A synthetic substation whose every part is written out here, from the method's definitions."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pvlib
from scipy.signal import lfilter

from loadprism.calibration.gate import Gate, Verdict
from loadprism.convex.options import ModelOptions
from loadprism.network.grid import Grid
from loadprism.network.network import Cell, SiteData
from loadprism.network.site import Site
from loadprism.pipeline.first_pass import FirstPass
from loadprism.pipeline.site_fit import fit_site
from loadprism.prepare.sun import sun_over

OXFORD = Site("oxford", 51.75, -1.25, "Europe/London", "GB-ENG")
SYDNEY = Site("sydney", -33.7, 151.1, "Australia/Sydney", "AU-NSW")
SLOPES = {"night": 0.8, "morning": 1.2, "midday": 1.0, "evening": 1.4}


def angles(sun):
    return np.degrees(np.arccos(sun.up)), np.degrees(np.arctan2(sun.east, sun.north)) % 360


def red(rng, size, memory):
    kept = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.standard_normal(size))


@dataclass(frozen=True)
class KnownSite:
    """Columns of `table`: the weather, and each part of net power per unit of its size."""

    site: Site
    table: pd.DataFrame

    def power(self, pv=2.0, wind=0.0, noise=0.1, heating=1.0):
        t = self.table
        return t.base + heating * t.heating - pv * t.pv - wind * t.wind + noise * t.noise

    def data(self, power=None, weather=("temperature_c", "ghi_w_m2"), column="power_mw", **fields):
        power = self.power() if power is None else power
        return SiteData(
            replace(self.site, **fields.pop("site", {})),
            power.rename(column).reset_index(),
            (Cell(0.0, self.table[list(weather)].reset_index()),),
            **fields,
        )


@cache
def known_site(site=OXFORD, start="2021-07-01", days=730, minutes=30, seed=0):
    rng = np.random.default_rng(seed)
    per_hour = 60 // minutes
    times = pd.date_range(
        start, periods=days * 24 * per_hour, freq=f"{minutes}min", tz="UTC", name="period_start"
    )
    local, size = times.tz_convert(site.timezone), len(times)
    hour = np.asarray(local.hour + local.minute / 60)
    summer = -np.cos(2 * np.pi * (np.asarray(times.day_of_year) - 20) / 365) * np.sign(
        site.latitude
    )
    air = 10 + 7 * summer + 2 * np.cos((hour - 15) * np.pi / 12) + 3 * red(rng, size, 96 * per_hour)
    grid = Grid(int(times[0].timestamp()), 60 * minutes, size)
    zenith, azimuth = angles(sun_over(grid, site.latitude, site.longitude))
    clear = pvlib.clearsky.haurwitz(pd.Series(zenith)).ghi.to_numpy()
    ghi = clear * (0.15 + 0.85 / (1 + np.exp(-0.4 - 1.6 * red(rng, size, 12 * per_hour))))
    light = pvlib.irradiance.erbs(ghi, zenith, np.asarray(times.day_of_year))
    facing = 180 if site.latitude > 0 else 0
    plane = pvlib.irradiance.get_total_irradiance(
        35, facing, zenith, azimuth, light["dni"], ghi, light["dhi"], albedo=0.2
    )["poa_global"]
    clipped = np.minimum(1.15 * plane / 1000, 1)
    speed = (2.7 + 0.6 * red(rng, size, 24 * per_hour)) ** 2

    table = pd.DataFrame({"temperature_c": air, "ghi_w_m2": ghi}, index=times)
    means = [table.temperature_c.rolling(f"{h}h").mean() for h in (6, 24, 72, 168)]
    cold = sum(
        w * (15.5 - m).clip(0) / 10 for w, m in zip((0.2, 0.1, 0.3, 0.4), means, strict=True)
    )
    band = np.searchsorted([6, 11, 16], hour, side="right")
    awake = np.exp(-(((hour - 18.5) / 2.5) ** 2)) + 0.6 * np.exp(-(((hour - 10) / 4) ** 2))
    return KnownSite(
        site,
        table.assign(
            wind_speed_100m_m_s=speed,
            cloud_cover_pct=np.clip((1 - ghi / clear.clip(1)) / 0.65 * 100, 0, 100),
            base=3 + 1.5 * awake,
            heating=np.array(list(SLOPES.values()))[band] * cold,
            pv=clipped * (1 - 0.004 * (air + 25 * clipped - 25)),
            wind=np.clip((speed**3 - 27) / (12**3 - 27), 0, 1),
            noise=0.7 * red(rng, size, 24 * per_hour) + 0.7 * rng.standard_normal(size),
        ),
    )


@dataclass(frozen=True)
class FixedGate(Gate):
    label: str = "calibrated"

    def verdict(self, quantity, years):
        return Verdict(self.label, "Set by the test.")


def fitted(data, until=None, label="calibrated", pool=None, **options):
    """The site's results, under a gate that gives every family one label."""
    shared = FirstPass(FixedGate(later_years=Verdict(label, "Set by the test."), label=label), pool)
    return fit_site(data, shared, until=until, options=ModelOptions(**options))


def card_of(data, **options):
    return fitted(data, **options).card.set_index("quantity")

"""Planning figures and what-ifs against the years that followed.

    LOADPRISM_DATA=../shared python benchmarks/planning.py [TABLE]...

docs/benchmarks.md says where the networks come from.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from recovery import DATA, WPD, fitted, readings, show, with_readings

import loadprism
from loadprism import ModelOptions, open_network
from loadprism.devices.arrivals import PROFILES
from loadprism.network.network import Cell
from loadprism.pipeline.held_out import held_out, later_years
from loadprism.pipeline.modelled import modelled
from loadprism.prepare.history import history_of


def _summary(label, rows):
    table = pd.DataFrame(rows, columns=["estimate", "low", "high", "came", "size"])
    error = (table.estimate - table.came) / table["size"]
    return {
        "case": label,
        "years": len(table),
        "median error": error.abs().median(),
        "bias": error.median(),
        "held": table.came.between(table.low, table.high).mean(),
        "median width": ((table.high - table.low) / table["size"]).median(),
    }


def replays():
    """Each year's peak from the readings before it, under its own weather."""
    for folder in ("countries", "us_zones"):
        network, rows = open_network(DATA / folder), []
        names = [name for name in network.sites if name != "PL"]
        for year in (2017, 2018, 2019):
            result = loadprism.whatif(network, site=names, until=f"{year}-01-01", replay=year)
            for line in result.figures.query("quantity == 'peak'").itertuples():
                history = history_of(network.site_data(line.site))
                came = pd.Series(history.usable_mw, history.grid.times)[str(year)].max()
                rows.append((line.estimate, line.low, line.high, came, came))
        yield _summary(folder, rows)


def ranges():
    """The card's ranges against the next year, of unknown weather. Errors are over its peak."""
    for folder in ("countries", "wpd", "nyc", "us_zones"):
        network, peaks, minima = open_network(DATA / folder), [], []
        for name in (name for name, site in network.sites.items() if site.kind == "substation"):
            data, options = network.site_data(name), ModelOptions()
            trials = held_out(data, options, later_years(modelled(data, None, options).split, 3))
            for (peak, highest), (minimum, lowest) in zip(trials[::2], trials[1::2], strict=True):
                peaks.append((*peak, highest, highest))
                minima.append((*minimum, lowest, highest))
        if peaks:
            yield from (_summary(f"{folder} peak", peaks), _summary(f"{folder} minimum", minima))


def profiles():
    """The built-in heat pump and car, over metered ones."""
    history = history_of(open_network(DATA / "hamelin").site_data("hamelin"))
    truth = pd.read_parquet(DATA / "hamelin/truth.parquet").set_index("period_start")
    yield _compared("heat_pump", history, 1000 * truth.heat_pump_mw / 22)
    data = open_network(DATA / "plant").site_data("norway_ev")
    drivers = pd.read_parquet(DATA / "plant/truth.parquet").set_index("period_start").active_users
    one_kw = 1000 * readings(data) / drivers.where(drivers >= 50)
    # The data has no weather, so Oslo's mean year stands in.
    season = -np.cos(2 * np.pi * (one_kw.index.day_of_year - 20) / 365)
    air = pd.DataFrame({"period_start": one_kw.index, "temperature_c": 7 + 10.5 * season})
    air["temperature_c"] += np.sin(np.arange(len(air)) * np.pi / 12)
    yield _compared("ev", history_of(replace(data, weather=(Cell(0.0, air),))), one_kw)


def _compared(name, history, metered_kw):
    ours = pd.Series(PROFILES[name].mean_kw(history.conditions), history.grid.times)
    both = pd.DataFrame({"ours": ours, "metered": metered_kw}).dropna()
    hours = both.groupby(both.index.tz_convert(history.site.timezone).hour).mean()
    days = both.resample("D").mean().dropna()
    return {
        "device": name,
        "energy": both.ours.sum() / both.metered.sum(),
        "busiest hour": hours.ours.max() / hours.metered.max(),
        "at": f"{hours.ours.idxmax()} against {hours.metered.idxmax()}",
        "busiest days": days.ours.quantile(0.99) / days.metered.quantile(0.99),
    }


def unmodelled():
    """Real plant hidden in stentaway: its card's gross peak, over that without the plant."""
    host, plant = WPD.site_data("stentaway"), open_network(DATA / "plant")
    farm = open_network(DATA / "kelmarsh").site_data("kelmarsh")
    parts = fitted(host).components.set_index("period_start")
    power = parts.observed_mw.where(parts.flag == "ok")["2018":"2018"]
    wind = readings(farm).resample("30min").ffill(limit=1)
    speed = Cell(0.0, farm.weather[0].table[["period_start", "wind_speed_100m_m_s"]])
    battery = readings(plant.site_data("battery"))
    runs = np.random.default_rng(0).random(365)[power.index.day_of_year - 1] < 0.3
    cases = {
        "nothing": (host, 0.0),
        "wind, 0.3 of kelmarsh": (replace(host, weather=(speed, *host.weather)), 0.3 * wind),
        "wind, all of it": (replace(host, weather=(speed, *host.weather)), wind),
        "wind without its speed": (host, 0.3 * wind),
        "battery": (host, -battery),
        "peaker (synthetic)": (host, 1.5 * runs * power.index.hour.isin([16, 17, 18])),
    }
    plain = fitted(with_readings(host, power)).card.set_index("quantity").estimate.peak_demand
    for label, (data, output) in cases.items():
        line = (
            fitted(with_readings(data, power - output))
            .card.set_index("quantity")
            .loc["peak_demand"]
        )
        said = line.note.partition("Unmodelled: ")[2][:50]
        yield {"hidden": label, **(line[["estimate", "low", "high"]] / plain), "note": said}


if __name__ == "__main__":
    for table in (replays, ranges, profiles, unmodelled):
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            show(table.__name__, table())

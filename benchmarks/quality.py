"""What the quality checks flag on real data, what faults do to cards, and how long it all takes.

Run: python benchmarks/quality.py (LOADPRISM_DATA names the folder that holds data/).
"""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import loadprism
from loadprism.io.open import open_network
from loadprism.prepare.clock import demand_clock, dusk_offset_min
from loadprism.prepare.flags import flag_names
from loadprism.prepare.history import history_of
from loadprism.prepare.readings import readings_of
from loadprism.prepare.sign import check_sign
from loadprism.prepare.weather import weather_at
from loadprism.simulate.network import SyntheticNetwork

DATA = Path(os.environ.get("LOADPRISM_DATA", Path(__file__).parents[2] / "shared")) / "data"


def with_faults(power):
    """One of each fault, spread over a half-hourly record."""
    mw = power["power_mw"].to_numpy(copy=True)
    at = (np.linspace(0.15, 0.9, 7) * len(mw)).astype(int)
    mw[: 48 * 14] *= 0.3
    mw[at[0] :][:96] = 0
    mw[at[1] :][:144] = mw[at[1]]
    mw[at[2]] = 16777.215
    mw[at[3] :][:200] = np.linspace(mw[at[3]], mw[at[3] + 199], 200)
    mw[at[4] :][:14] += np.nanmax(np.abs(power["power_mw"]))
    mw[at[5] :][:10] = -9999
    mw[at[6] :: 331] = 0
    return power.assign(power_mw=mw)


def with_weather_faults(table, middle):
    """Ten days without light, and four with a frozen thermometer."""
    days = (table["period_start"] - middle) / pd.Timedelta(days=1)
    return table.assign(
        ghi_w_m2=table["ghi_w_m2"].mask(days.between(0, 10), 0.0),
        temperature_c=table["temperature_c"].mask(days.between(60, 64), -3.3),
    )


def card_changes(network, name):
    """Each estimate of a site's card, without and with the faults."""
    power = network.power[name]
    middle = power["period_start"].iloc[len(power) // 2]
    clean = replace(network, sites={name: network.sites[name]})
    faulty = replace(
        clean,
        power={name: with_faults(power)},
        weather={p: with_weather_faults(table, middle) for p, table in network.weather.items()},
    )
    cards = {
        label: loadprism.fit(source, workers=1).cards.set_index("quantity")["estimate"]
        for label, source in (("clean", clean), ("faulty", faulty))
    }
    # The metered peak keeps every reading, and cooling is next to nothing in Britain.
    estimates = pd.DataFrame(cards).drop(["peak_metered", "cooling_slope"])
    return estimates.assign(change_pct=lambda t: 100 * (t["faulty"] / t["clean"] - 1))


def cpu_ms(function, *arguments):
    times = []
    for _ in range(7):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return round(1000 * np.median(times), 1)


def timings(years):
    network = SyntheticNetwork(size=1, years=years).network()
    data = network.site_data(next(iter(network.sites)))
    history, readings = history_of(data), readings_of(data)
    cells = [replace(data.weather[0], distance_km=km) for km in (10, 20, 30, 40)]
    return {
        "flags": cpu_ms(readings_of, data),
        "weather": cpu_ms(weather_at, cells, data.site, history.grid, history.conditions.sun),
        "sign": cpu_ms(check_sign, data.site, readings),
        "clock": cpu_ms(demand_clock, history.conditions, readings.usable_mw),
    }


def main():
    networks = {n: open_network(DATA / n) for n in ("wpd", "nyc", "hamelin", "kelmarsh")}
    counts = {}
    for network in networks.values():
        for name, site in network.sites.items():
            history = history_of(network.site_data(name))
            counts[name] = pd.Series(flag_names(history.flags)).value_counts()
            if site.kind == "substation":
                offset_min = dusk_offset_min(history.usable_mw, history.conditions)
                print(f"{name}: clock offset {offset_min:+.0f} min")
    print(pd.DataFrame(counts).loc[lambda table: table.any(axis=1)].T.to_string())
    for name in ("stentaway", "staplegrove", "geevor", "mousehole"):
        print(name, card_changes(networks["wpd"], name).dropna(how="all").round(3), sep="\n")
    print("CPU ms, by years of half-hours")
    print(pd.DataFrame({years: timings(years) for years in (1, 5, 20)}))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

"""What neighbours add to `fit`: filled gaps, transfers and the sky.

    LOADPRISM_DATA=../shared python benchmarks/neighbours.py gaps transfers alarms sky farm

A number among the arguments is the seed. The method was set on seeds 0 to 2.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import loadprism
from loadprism.devices import net_of
from loadprism.neighbours.neighbourhood import SiteMap
from loadprism.network.grid import Grid
from loadprism.physics.sky import clear_sky_ghi
from loadprism.prepare.sun import sun_over
from loadprism.simulate.network import SyntheticNetwork

DATA = Path(os.environ.get("LOADPRISM_DATA", "../shared")) / "data"
DAY = pd.Timedelta(days=1)
CITY = ("city_", "dalley_st_", "darling_harbour_")
FAR_CELL, NEAR_CELL = (51.5, -2.5), (50.5, -3.75)


def opened(name):
    return loadprism.open_network(DATA / name)


def readings(network):
    return {s: network.power[s].set_index("period_start")["power_mw"] for s in network.sites}


def with_readings(network, series):
    power = {s: mw.dropna().rename("power_mw").reset_index() for s, mw in series.items()}
    return replace(network, power=power)


def with_gaps(network, seed):
    """Two separate weeks are deleted at every third site."""
    rng, series = np.random.default_rng(seed), readings(network)
    deleted = {}
    for name in list(series)[seed % 3 :: 3]:
        day = (series[name].index - series[name].index[0]).days
        first, second = (
            rng.integers(10, day[-1] // 2 - 10),
            rng.integers(day[-1] // 2, day[-1] - 15),
        )
        gone = np.isin(day, [*range(first, first + 7), *range(second, second + 7)])
        deleted[name] = series[name][gone].dropna(), series[name].abs().quantile(0.99) / 100
        series[name] = series[name][~gone]
    return with_readings(network, series), deleted


def gap_errors(network, deleted, **options):
    found = loadprism.fit(network, site=list(deleted), **options).components
    rows = []
    for name, table in found.set_index("period_start").groupby("site"):
        truth, point_mw = deleted[name]
        table = table.reindex(truth.index)
        held = truth.between(table["normal_low_mw"], table["normal_high_mw"]).mean()
        parts = table.filter(["base_mw", "heating_mw", "cooling_mw"]).sum(axis=1)
        model = parts - table.filter(["pv_mw", "wind_mw"]).sum(axis=1)
        errors = ((mw - truth).abs().mean() / point_mw for mw in (table["normal_mw"], model))
        rows.append((*errors, held))
    return pd.DataFrame(rows, columns=["normal_mw", "components", "held"]).dropna()


def gaps(seed):
    network = opened("ausgrid")
    for name, each in (("with weather", network), ("without", replace(network, weather={}))):
        errors = gap_errors(*with_gaps(each, seed))
        median = errors.median().round(2).to_dict()
        print(f"Deleted weeks, {name}: median {median}, held {errors['held'].mean():.1%}")


def with_transfers(network, seed, count):
    """A tenth of a site's load goes to its two nearest neighbours for 5 to 20 days."""
    rng, true, near = np.random.default_rng(seed), readings(network), SiteMap(network.sites)
    series, moves = dict(true), []
    for name in rng.choice(list(true), count, replace=False).tolist():
        times, moved = true[name].index, pd.Series([np.nan])
        while moved.isna().mean() > 0.1:
            start = times[rng.integers(15 * 48, len(times) - 35 * 48)]
            span = pd.date_range(start, periods=48 * rng.integers(5, 21), freq="30min")
            moved = 0.1 * true[name].reindex(span)
        others = near.nearest(name, 2)
        for site, share in {name: -1, others[0]: 0.5, others[1]: 0.5}.items():
            series[site] = series[site] + (share * moved).reindex(series[site].index).fillna(0)
        moves.append((name, span[0], span[-1], others))
    return with_readings(network, series), moves


def found_and_named(listed, moves):
    """A row counts if it and the true transfer each cover over half of the other."""
    found = []
    for name, start, end, others in moves:
        rows = listed[(listed["site"] == name) & (listed["step_mw"] < 0)].dropna(subset="end")
        shared = rows["end"].clip(upper=end) - rows["start"].clip(lower=start)
        rows = rows[(2 * shared > end - start) & (2 * shared > rows["end"] - rows["start"])]
        named = set(";".join(rows["counterparts"]).split(";")) & set(others)
        found.append((len(rows) > 0, bool(named)))
    return np.array(found)


def flagged(result):
    share, rows = (result.components["flag"] == "transfer").mean(), result.transfers
    lasting, named = rows["end"].isna().sum(), (rows["counterparts"] != "").mean()
    return (
        f"{len(rows)} rows ({lasting} lasting, {named:.0%} with a counterpart), {share:.1%} of time"
    )


def transfers(seed):
    network, outcomes = opened("ausgrid"), []
    for each in range(seed, seed + 3):
        changed, moves = with_transfers(network, each, 40)
        listed = loadprism.fit(changed, site=[move[0] for move in moves]).transfers
        outcomes.append(found_and_named(listed, moves))
    found, named = np.vstack(outcomes).mean(axis=0)
    print(f"Of 120 injected transfers, {found:.0%} are found, and {named:.0%} with a counterpart.")


def alarms(seed):
    synthetic = SyntheticNetwork(60, years=2, seed=seed)
    flows = {name: synthetic.components(name) for name in synthetic.sites}
    times = synthetic.power("ashford")["period_start"]
    signs = {name: 1 if site.kind == "substation" else -1 for name, site in synthetic.sites.items()}
    clean = {name: pd.Series(signs[name] * net_of(parts), times) for name, parts in flows.items()}
    result = loadprism.fit(with_readings(synthetic.network(), clean))
    print(f"96 synthetic substation-years with no transfer: {flagged(result)}")


def daily_clearness(network):
    ((place, table),) = network.weather.items()
    site = network.sites["auburn_33_11kv"]
    start = table["period_start"]
    step_s = int(start.diff().median().total_seconds())
    grid = Grid(
        int(start.iloc[0].timestamp()),
        step_s,
        (start.iloc[-1] - start.iloc[0]) // pd.Timedelta(seconds=step_s) + 1,
    )
    clear = pd.Series(clear_sky_ghi(sun_over(grid, site.latitude, site.longitude)), grid.times)
    clear = clear.reindex(start).set_axis(table.index).where(table["ghi_w_m2"].notna())
    day = start.dt.tz_convert(site.timezone).dt.date
    share = table["ghi_w_m2"].groupby(day).transform("sum") / clear.groupby(day).transform("sum")
    return replace(network, weather={place: table.assign(ghi_w_m2=share * clear)})


def sky(_seed):
    network = opened("ausgrid")
    dark = {
        place: table.filter(["period_start", "temperature_c"])
        for place, table in network.weather.items()
    }
    variants = {
        "measured": network,
        "daily clearness": daily_clearness(network),
        "no irradiance": replace(network, weather=dark),
        "no weather": replace(network, weather={}),
    }
    points = {}
    for name, variant in variants.items():
        result = loadprism.fit(variant)
        solar = result.cards[result.cards["quantity"] == "pv_capacity"].set_index("site")
        points[name] = solar["estimate_points"]
        moved = (points[name] / points["measured"] - 1).abs().fillna(1).median()
        city = points[name][points[name].index.str.startswith(CITY)]
        print(
            f"{name}: {solar['estimate'].count()} capacities, {solar['estimate'].sum():.0f} MW, "
            f"median move {moved:.1%}, city centre {city.min():.1f} to {city.max():.1f} points; "
            f"transfers: {flagged(result)}"
        )


def on_british_clock(power_mw, zone, times, weeks=0):
    """A series at the same local times of the week, from whichever of its years has them."""
    local = power_mw.tz_convert(zone).tz_localize(None)
    local = (
        local[~local.index.duplicated()].sort_index().resample("30min").mean().interpolate(limit=1)
    )
    wanted, placed = times.tz_convert("Europe/London").tz_localize(None), pd.Series(np.nan, times)
    for years in (0, 1, 2, 3, -1, 4, 5, -2, -3):
        shifted = wanted + pd.Timedelta(weeks=weeks + 52 * years)
        placed = placed.fillna(local.reindex(shifted).set_axis(times))
    return placed


def dozens(times):
    """Three sets of a dozen series of real demand."""
    wpd, ausgrid, zones = (opened(name) for name in ("wpd", "ausgrid", "us_zones"))
    british, sydney = readings(wpd), readings(ausgrid)
    yield (
        "wpd, weeks apart",
        [
            on_british_clock(
                british[name], "Europe/London", times, weeks + 104 * (name != "stentaway")
            )
            for name in ("geevor", "mousehole", "stentaway")
            for weeks in (1, 3, -1, 5)
        ],
    )
    inner = SiteMap(ausgrid.sites).nearest("city_north_132_11kv", 12)
    yield (
        "inner Sydney",
        [on_british_clock(sydney[n], "Australia/Sydney", times, 26) for n in inner],
    )
    countries = pd.read_parquet(DATA / "countries" / "truth.parquet").set_index("period_start")
    large = [(mw, zones.sites[name].timezone) for name, mw in readings(zones).items()]
    large += [(countries.query("site == @c")["demand_mw"], "CET") for c in ("BE", "DK", "FR", "BG")]
    yield "zones and countries", [on_british_clock(mw, zone, times) for mw, zone in large]


def hiding(demands, farm_mw, wpd, seed):
    """Each 5 MW site hides 10 to 60 points of the farm. The irradiance is from 169 km away."""
    rng, farm, sites, series, truths = (
        np.random.default_rng(seed),
        wpd.sites["newton_downs"],
        {},
        {},
        {},
    )
    for i, demand_mw in enumerate(demands):
        name, (north, east) = f"site {i}", rng.uniform(-0.05, 0.05, 2)
        place = {"latitude": farm.latitude + north, "longitude": farm.longitude + east}
        sites[name] = replace(farm, name=name, kind="substation", **place)
        truths[name] = rng.uniform(0.5, 3) * farm_mw / farm_mw.max()
        series[name] = 5 * demand_mw / demand_mw.quantile(0.99) - truths[name]
    variables = {NEAR_CELL: "temperature_c", FAR_CELL: "ghi_w_m2"}
    weather = {cell: wpd.weather[cell][["period_start", name]] for cell, name in variables.items()}
    return with_readings(loadprism.Network(sites, {}, weather), series), truths


def solar_errors(network, truths, **options):
    """The median site's hourly error over the truth's spread, and its energy over the truth."""
    rows = []
    for name, table in (
        loadprism.fit(network, **options).components.set_index("period_start").groupby("site")
    ):
        both = pd.DataFrame({"found": table["pv_mw"], "true": truths[name]}).dropna()
        found, true = both.resample("h").mean().dropna().to_numpy().T
        rows.append(
            (np.sqrt(np.mean((found - true) ** 2)) / true.std(), found.sum() / true.sum())
            if len(true)
            else (np.inf, 0)
        )
    return np.median(rows, axis=0)


def farm(seed):
    wpd = opened("wpd")
    farm_mw = readings(wpd)["newton_downs"]["2018":"2019"].asfreq("30min")
    for name, demands in dozens(farm_mw.index):
        error, energy = solar_errors(*hiding(demands, farm_mw, wpd, seed))
        print(f"A farm hidden in {name}: hourly error {error:.2f}, energy {energy:.2f}")


if __name__ == "__main__":
    chosen_seed = next((int(word) for word in sys.argv[1:] if word.isdigit()), 10)
    for job in (gaps, transfers, alarms, sky, farm):
        if job.__name__ in sys.argv:
            job(chosen_seed)

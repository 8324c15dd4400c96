"""The figures of docs/daily-job.md: decisions, groups, switching and other kinds of series.

    python benchmarks/daily_job.py [decisions] [groups] [switching] [kinds] [--develop]

`--develop` uses the sites of `ausgrid` that `origins.csv` does not score.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from neighbours import DATA, DAY, opened, readings, with_readings

import loadprism
from loadprism.forecasting.protocol import LEVELS, QUANTILES
from loadprism.network.site import Site

DEVELOP = "--develop" in sys.argv
STEP = 0.3
"""Of a site's mean load."""


def origins_of(name):
    origins = pd.read_csv(DATA / name / "origins.csv", parse_dates=["origin"])
    if DEVELOP and name == "ausgrid":
        others = [site for site in opened(name).sites if site not in set(origins.site)][2::5]
        return pd.merge(
            pd.DataFrame({"site": others}), origins[["origin"]].drop_duplicates(), "cross"
        )
    return origins


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def decisions():
    for name in ["ausgrid"] if DEVELOP else ["ausgrid", "wpd"]:
        found = loadprism.backtest(opened(name), origins=origins_of(name), method="structural")
        show(name, found.summary[["method", "score", "coverage", "below_p1", "below_p99"]])
        show("Decisions", found.decisions.query("site == 'all sites'"))
        show("Reliability", found.reliability.query("method == 'structural'"))


def groups():
    """Neighbours in fours and in sixteens, beside a forecast of their summed readings."""
    cases = [("ausgrid", 4, 4), ("ausgrid", 16, 2)] + [("wpd", 4, 1)] * (not DEVELOP)
    for name, size, count in cases:
        network, origins = opened(name), origins_of(name)
        series = {s: mw.mask(mw == 0) for s, mw in readings(network).items()}
        whole = [
            site
            for site in sorted(network.sites.values(), key=lambda site: site.latitude)
            if site.kind == "substation" and (name == "wpd" or series[site.name].count() > 16_000)
        ]
        sets = np.reshape(whole[: len(whole) // size * size], (-1, size))[DEVELOP::2][:count]
        if name == "wpd":  # one of the four was read in other years
            sets = [[site for site in sets[0] if site.name != "stentaway"]]
        members = {f"group {i}": each for i, each in enumerate(sets)}
        times = origins.loc[origins.site == origins.site.iloc[-1], ["origin"]]
        if name == "wpd":
            times = origins.loc[origins.site == sets[0][0].name, ["origin"]]
        asked = pd.merge(pd.DataFrame({"site": list(members)}), times, "cross")
        sites = {s.name: replace(s, parent=g) for g, each in members.items() for s in each}
        parents = {group: Site(group, np.nan, np.nan) for group in members}
        sums = {
            group: pd.concat([series[s.name] for s in each], axis=1, sort=True).sum(
                axis=1, skipna=False
            )
            for group, each in members.items()
        }
        metered = {
            group: replace(each[len(each) // 2], name=group) for group, each in members.items()
        }
        networks = {
            "members": replace(network, sites=sites, groups=parents),
            "summed readings": replace(with_readings(network, sums), sites=metered),
        }
        found = {
            how: loadprism.backtest(each, origins=asked, method="structural").summary.iloc[0]
            for how, each in networks.items()
        }
        table = pd.DataFrame(found).loc[["score", "coverage", "width"]].astype(float)
        show(f"{name}: {len(members)} of {len(sets[0])} sites", table)


def _scored(rows, actual_mw, point_mw):
    actual = actual_mw.reindex(rows.period_start).to_numpy()[:, None]
    miss = pd.DataFrame((actual - rows[list(QUANTILES)].to_numpy()) / point_mw, columns=QUANTILES)
    miss = miss.dropna()
    pinball = 2 * np.maximum(LEVELS * miss, (LEVELS - 1) * miss).to_numpy().mean()
    return {"score": pinball, "coverage": ((miss.p5 >= 0) & (miss.p95 <= 0)).mean()}


def switching():
    """A step that lasts: flat, or with the shape of the site's own load. Half are losses."""
    found = []
    for name, cases in [("ausgrid", 60)] + [("wpd", 40)] * (not DEVELOP):
        network = opened(name)
        series = readings(network)
        for i, (site, origin) in enumerate(
            origins_of(name).sample(cases, random_state=0).to_numpy()
        ):
            clean = series[site].mask(series[site] == 0).asfreq("30min")
            if clean[origin - 22 * DAY : origin + 14 * DAY].isna().mean() > 0.1:
                continue
            point_mw = clean.abs().quantile(0.99) / 100
            ahead = partial(_ahead, network, site, origin)
            usual = ahead(clean)
            for age in (2, 7, 21):
                size = (clean.clip(lower=0) if i % 4 > 1 else 0 * clean + clean.mean()) * STEP
                step_mw = (-1) ** i * size * (clean.index >= origin - age * DAY)
                rows, normal = ahead(clean + step_mw), ahead(clean + step_mw, normal=True)
                later_mw = step_mw.reindex(rows.period_start[336:]).mean()
                found.append(
                    {
                        "network": name,
                        "age": age,
                        "warned": "abnormal_running" in rows.warning[0],
                        "coverage": _scored(rows, clean + step_mw, point_mw)["coverage"],
                        "kept in week 2": (rows.p50 - usual.p50)[336:].mean() / later_mw,
                        "--normal": _scored(normal, clean, point_mw)["score"],
                        "clean": _scored(usual, clean, point_mw)["score"],
                        "clean warned": "abnormal_running" in usual.warning[0],
                    }
                )
    show("Switching", pd.DataFrame(found).groupby(["network", "age"]).mean())


def _ahead(network, site, origin, power_mw, **options):
    """With observed weather as a run. The forecaster doubts it as it would any run."""
    runs = {
        place: rows[rows.period_start.between(origin, origin + 15 * DAY)].assign(issue_time=origin)
        for place, rows in network.weather.items()
    }
    alone = replace(network, sites={site: network.sites[site]}, weather_forecasts=runs)
    alone = with_readings(alone, {site: power_mw.rename_axis("period_start")})
    return loadprism.forecast(alone, origin=origin, **options).forecasts


def kinds():
    """`plant` as its sites table has it, and with the battery as a battery."""
    network = opened("plant")
    series = readings(network)
    series["battery, as one"] = -series["battery"]
    as_one = replace(network.sites["battery"], name="battery, as one", kind="battery")
    network = replace(with_readings(network, series), sites={**network.sites, as_one.name: as_one})
    if DEVELOP:  # the readings before the last year, which is the one that is reported
        earlier = {s: mw[: mw.index[-1] - 365 * DAY] for s, mw in series.items()}
        network = with_readings(network, earlier)
    found = loadprism.backtest(network, method=["analogue", "structural"])
    scores = found.scores.query("lead == 'all'")
    show("plant", scores.pivot(index="site", columns="method", values=["score", "coverage"]))
    print(found.failures)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (decisions, groups, switching, kinds)}
    for part in [name for name in sys.argv[1:] if name in parts] or parts:
        parts[part]()

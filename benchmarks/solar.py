"""Hidden solar against real truths.

    LOADPRISM_DATA=../shared python benchmarks/solar.py [fleets] [choices] [plants] [steps] [alarms]

docs/benchmarks.md says where the networks come from.
"""

import itertools
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from recovery import DATA, WPD, card, fitted, readings, show, with_readings

import loadprism
from loadprism import ModelOptions, open_network
from loadprism.convex.split import split_history
from loadprism.devices import solar, sunshine
from loadprism.network.network import Cell
from loadprism.prepare.history import history_of

COUNTRIES = open_network(DATA / "countries")
TRUTH = pd.read_parquet(DATA / "countries/truth.parquet").set_index(["site", "period_start"])
FARM = readings(WPD.site_data("newton_downs"))
TRUTH_ERROR = 0.05
CHOICES = {
    (sunshine, "_LOW_LIGHT_W_M2"): (100.0, 150.0),
    (sunshine, "_LIGHTS_RIDGE_PER_ROW"): (1e-4, 1e-3),
    (sunshine, "_WARMTH_LASTS_HOURS"): ((4, 24), (8,)),
    (sunshine, "_QUICK_HOURS"): (6, 24),
    (sunshine, "_LIGHTS_POINTS"): (1.5, 3.0),
    (solar, "_SOLAR_SHARE_OF_DIP"): (0.0, 0.6),
}


def fleets():
    """Whole cards, with the gate. Capacity's truth is the last season-year's best output."""
    result = loadprism.fit(COUNTRIES)
    for line in result.cards.query("quantity in ('pv_energy', 'pv_capacity')").itertuples():
        output = TRUTH.pv_mw[line.site].dropna()
        last_year = output[output.index[-1] - pd.Timedelta(days=365) :]
        truth = output.mean() * 8766 if line.quantity == "pv_energy" else last_year.quantile(0.999)
        yield {
            "quantity": line.quantity,
            "site": line.site,
            **{name: getattr(line, name) / truth for name in ("estimate", "low", "high")},
            "holds": line.low <= truth * (1 + TRUTH_ERROR)
            and line.high >= truth * (1 - TRUTH_ERROR),
            "status": line.status,
        }


def choices():
    """Each fleet's error under the constants that do best on the other five."""
    histories = {name: history_of(COUNTRIES.site_data(name)) for name in COUNTRIES.sites}
    ratios = {}
    for values in itertools.product(*CHOICES.values()):
        patches = [
            patch.object(*where, value) for where, value in zip(CHOICES, values, strict=True)
        ]
        for each in patches:
            each.start()
        fits = {name: split_history(h, ModelOptions()).fit for name, h in histories.items()}
        ratios[str(values)] = {
            name: fit.estimates["pv_energy"] * fit.point_mw / TRUTH.pv_mw[name].mean()
            for name, fit in fits.items()
        }
        patch.stopall()
    table = pd.DataFrame(ratios)
    for name in table.index:
        best = (table.drop(name) - 1).abs().mean().idxmin()
        yield {"left out": name, "chosen": best, "energy": table.loc[name, best]}


def _hidden(label, host, output):
    """The change in the card when a plant is hidden, over the truth."""
    output = output.reindex(readings(host).index)
    plain = card(with_readings(host, readings(host) - 0 * output))
    found = card(with_readings(host, readings(host) - output)) - plain
    return {
        "plant": label,
        "energy": found.pv_energy / (output.mean() * 8766),
        "capacity": found.pv_capacity / output.quantile(0.999),
    }


def plants():
    for name in ("stentaway", "staplegrove", "geevor", "mousehole"):
        yield _hidden(f"newton_downs in {name}", WPD.site_data(name), FARM / 2)
    host = WPD.site_data("stentaway")
    for share in (0.7, 0.5, 0.35):
        yield _hidden(f"capped at {share}", host, FARM.clip(upper=share * FARM.max()))
    for floor in (0.0, -1.0):
        net = readings(host) - 1.5 * FARM
        yield _hidden(f"no export past {-floor} MW", host, readings(host) - net.clip(lower=floor))
    tracker = open_network(DATA / "plant").site_data("webberville")
    output = readings(tracker)["2018":"2018"].resample("h").mean()
    for zone, sky in itertools.product(
        ("ercot_south", "ercot_coast"), ("ghi_w_m2", "cloud_cover_pct")
    ):
        host = open_network(DATA / "us_zones").site_data(zone)
        host = replace(
            host,
            site=replace(
                host.site, latitude=tracker.site.latitude, longitude=tracker.site.longitude
            ),
            weather=(*host.weather, Cell(0.0, tracker.weather[0].table[["period_start", sky]])),
        )
        size = 0.3 * readings(host).max() / output.max()
        yield _hidden(f"tracker in {zone}, {sky}", host, size * output)


def steps():
    """Months before the end, the hidden farm connects or is removed, or the metered one sags."""
    host, meter = WPD.site_data("stentaway"), WPD.site_data("newton_downs")
    end = min(FARM.index[-1], readings(host).index[-1])
    for case, months in itertools.product(("connects", "removed", "metered"), (4, 5, 6, 7, 9, 14)):
        date = end - pd.DateOffset(months=months)
        after = FARM.index >= date
        if case == "metered":
            data, true_mw = with_readings(meter, FARM * np.where(after, 0.7, 1)), -0.3 * FARM.max()
        else:
            sign = 1 if case == "connects" else -1
            data = with_readings(host, readings(host) - FARM * (after == (sign > 0)) / 2)
            true_mw = sign * FARM.max() / 2
        result = fitted(data)
        sizes = result.capacity.query("device == 'pv'").set_index("from").capacity_mw
        changes = sizes.diff().fillna(0)
        at = changes.abs().idxmax()
        yield {
            "case": case,
            "date": date.date(),
            "days late": (at - date).days,
            "step": changes[at] / true_mw,
            "now, MW": sizes.iloc[-1],
            "transfers": len(result.transfers),
        }


def alarms():
    """Steps at real sites."""
    for folder in ("wpd", "nyc", "countries", "kelmarsh", "ausgrid"):
        network = open_network(DATA / folder)
        for name in network.sites:
            fit = split_history(history_of(network.site_data(name)), ModelOptions()).fit
            for device, steps_s in fit.layout.steps_s.items() if fit else ():
                dates = pd.to_datetime(steps_s, unit="s").strftime("%Y-%m-%d")
                yield {
                    "site": name,
                    "device": device,
                    "dates": " ".join(dates),
                    "points": fit.figures[device].round(),
                }


if __name__ == "__main__":
    for table in (fleets, choices, plants, steps, alarms):
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            show(table.__name__, table())

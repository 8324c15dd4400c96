"""Known answers on real data: the default model beside the reference model.

    LOADPRISM_DATA=../shared python benchmarks/recovery.py

docs/benchmarks.md says where the networks come from.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from loadprism import ModelOptions, open_network
from loadprism.convex.pooling import contribution_of, pool_of
from loadprism.convex.split import split_history
from loadprism.network.network import Cell
from loadprism.pipeline.executor import open_executor
from loadprism.pipeline.first_pass import FirstPass, first_pass
from loadprism.pipeline.site_fit import fit_site
from loadprism.prepare.history import history_of

DATA = Path(os.environ.get("LOADPRISM_DATA", "../shared")) / "data"
MODELS = ("default", "reference")
WPD = open_network(DATA / "wpd")
SUBSTATIONS = [name for name, site in WPD.sites.items() if site.kind == "substation"]


def fitted(data, model="default", until=None, shared=None):
    return fit_site(data, shared or FirstPass(), until=until, options=ModelOptions(model=model))


def card(data, model="default", until=None):
    return fitted(data, model, until).card.set_index("quantity").estimate


def readings(data):
    return data.power.set_index("period_start").power_mw


def with_readings(data, power, column="power_mw"):
    return replace(data, power=power.dropna().rename(column).reset_index())


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).to_string(index=False, float_format='%.3f')}")


def hidden_farm():
    """The change in the card when a share of the metered farm is hidden, over the truth."""
    host, farm = WPD.site_data("stentaway"), readings(WPD.site_data("newton_downs"))
    for model in MODELS:
        plain = card(with_readings(host, readings(host) - 0 * farm), model)
        for share in (0.2, 0.5, 1.0):
            found = card(with_readings(host, readings(host) - share * farm), model) - plain
            yield {
                "model": model,
                "share": share,
                "energy": found.pv_energy / (share * farm.mean() * 8766),
                "capacity": found.pv_capacity / (share * farm.max()),
            }


def solar_intervals():
    with open_executor(None, None, work_s=0) as executor:
        shared = first_pass(WPD, executor, until=None, options=ModelOptions(), seed=0)
    for name in SUBSTATIONS:
        line = fitted(WPD.site_data(name), shared=shared).card.set_index("quantity")
        yield {"site": name, **line.loc["pv_capacity", ["estimate", "low", "high"]]}


def heat_pumps():
    data = open_network(DATA / "hamelin").site_data("hamelin")
    truth = pd.read_parquet(DATA / "hamelin/truth.parquet").set_index("period_start").heat_pump_mw
    for model in MODELS:
        result = fitted(data, model)
        estimates = result.card.set_index("quantity").estimate * 1e5
        parts = result.components.assign(air=result.temperature_c).set_index("period_start")
        days = parts[["heating_mw", "air"]].join(truth).resample("D").mean().dropna()
        cold = days[days.air < 12]
        yield {
            "model": model,
            "metered W/K": -1e6 * np.polyfit(cold.air, cold.heat_pump_mw, 1)[0],
            "seasonal W/K": estimates.heating_slope_seasonal,
            "bands W/K": estimates.filter(regex="night|morning|midday|evening").mean(),
            "daily error": (days.heating_mw - days.heat_pump_mw).std() / days.heat_pump_mw.std(),
        }


def hidden_wind():
    """Energy found, over that of a tenth of the farm. The farm's own wind speed is the input."""
    host, farm = WPD.site_data("stentaway"), open_network(DATA / "kelmarsh").site_data("kelmarsh")
    output = readings(farm).resample("30min").ffill(limit=1)
    speed = Cell(0.0, farm.weather[0].table[["period_start", "wind_speed_100m_m_s"]])
    host = replace(host, weather=(speed, *host.weather))
    for share in (0.0, 0.1, 0.2):
        parts = fitted(with_readings(host, readings(host) - share * output)).components
        yield {"share": share, "energy": parts.wind_mw.mean() / (max(share, 0.1) * output.mean())}


def folded():
    for name in ("staplegrove", "mousehole"):
        data = WPD.site_data(name)
        for reactive in (0.0, 0.15):
            result = fitted(with_readings(data, np.hypot(readings(data), reactive), "power_mva"))
            capacity = result.card.set_index("quantity").estimate.pv_capacity
            yield {
                "site": name,
                "reactive Mvar": reactive,
                "capacity / signed": capacity / card(data).pv_capacity,
                "export, true": (readings(data) < 0).mean(),
                "export, restored": (result.components.observed_mw < 0).mean(),
            }


def switching():
    """The largest move of any card line under a two-week step of 60%, at twelve even starts."""
    for name in SUBSTATIONS:
        data = WPD.site_data(name)
        power = readings(data)
        starts = pd.date_range(power.index[0], power.index[-1], 14)[1:-1].floor("h")
        for model in MODELS:
            plain, moves = card(data, model), []
            for start in starts:
                stepped = power.copy()
                stepped[start : start + pd.Timedelta(days=14)] *= 1.6
                move = card(with_readings(data, stepped), model) / plain - 1
                # The first keeps a transfer, and the second is next to nothing in Britain.
                moves.append(move.drop(["peak_metered", "cooling_slope"]).abs().max())
            yield {
                "site": name,
                "model": model,
                "median": np.median(moves),
                "worst": max(moves),
                "within 5%": f"{sum(move <= 0.05 for move in moves)} of {len(moves)}",
            }


def transfers():
    for name in SUBSTATIONS:
        yield from fitted(WPD.site_data(name)).transfers.assign(site=name).to_dict("records")


def short_histories():
    """The band slopes' error against the site's whole history, alone and pooled with the others."""
    options = ModelOptions()
    whole = {
        name: split_history(history_of(WPD.site_data(name)), options).fit for name in SUBSTATIONS
    }

    def slopes(fit):
        return np.array([v for q, v in fit.estimates.items() if "heating" in q]) * fit.point_mw

    for days in (28, 90, 180, 270):
        errors = []
        for name in SUBSTATIONS:
            data, truth = WPD.site_data(name), slopes(whole[name])
            pool = pool_of([contribution_of(fit) for other, fit in whole.items() if other != name])
            power = readings(data)
            for start in pd.date_range(power.index[0], periods=6, freq="61D"):
                history = history_of(
                    with_readings(data, power[start : start + pd.Timedelta(days=days)])
                )
                fits = (split_history(history, options, p).fit for p in (None, pool))
                errors.append([np.mean((slopes(fit) / truth - 1) ** 2) for fit in fits])
        alone, pooled = np.sqrt(np.mean(errors, axis=0))
        yield {"days": days, "relative RMSE, alone": alone, "pooled": pooled}


if __name__ == "__main__":
    show("newton_downs hidden in stentaway (1 is exact)", hidden_farm())
    show("Solar capacity, MW", solar_intervals())
    show("hamelin's heat pumps", heat_pumps())
    show("kelmarsh hidden in stentaway", hidden_wind())
    show("Unsigned meters", folded())
    show("Transfers in the real readings", transfers())
    show("Injected transfers", switching())
    show("Short histories", short_histories())

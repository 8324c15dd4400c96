"""Everything that `fit` finds at one site."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from loadprism.convex.card_interval import card_intervals
from loadprism.convex.options import ModelOptions
from loadprism.convex.split import split_history
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.network import SiteData
from loadprism.network.site import Site
from loadprism.pipeline.first_pass import FirstPass
from loadprism.prepare.flags import flag_names
from loadprism.prepare.history import history_of


@dataclass(frozen=True)
class SiteFit:
    """One site's tables."""

    site: Site
    card: pd.DataFrame
    components: pd.DataFrame
    temperature_c: Floats
    """One value for each row of `components`."""
    pv_by_season_year: pd.DataFrame
    transfers: pd.DataFrame
    flag_counts: dict[str, int]
    effective_capacity_mw: float
    notes: tuple[str, ...]


def fit_site(
    data: SiteData,
    shared: FirstPass,
    *,
    until: pd.Timestamp | None,
    options: ModelOptions,
    seed: int,
) -> SiteFit:
    history = history_of(data, until)
    split = split_history(history, options)
    fit = split.fit
    if fit is None:
        raise InputError("No usable readings.")
    mw = fit.point_mw
    card = pd.DataFrame(
        {
            "site": data.site.name,
            "quantity": name,
            "estimate": i.estimate[0] * mw,
            "low": i.low[0] * mw,
            "high": i.high[0] * mw,
            "unit": "MW" if "capacity" in name else "MW per 10 °C",
            "estimate_points": i.estimate[0],
            "status": "weak",
            "note": "",
        }
        for name, i in card_intervals(fit.problem, fit.moments).items()
    )
    components = pd.DataFrame(
        {
            "site": data.site.name,
            "period_start": history.grid.times,
            "observed_mw": split.observed_mw,
            "base_mw": fit.component("base") * mw,
            "heating_mw": fit.component("heating") * mw,
            "cooling_mw": fit.component("cooling") * mw,
            "pv_mw": -fit.component("pv") * mw,
            "wind_mw": -fit.component("wind") * mw,
            "residual_mw": split.observed_mw - fit.fitted * mw,
            "flag": flag_names(split.flags),
        }
    )
    years = fit.layout.season_years if "pv" in fit.design.columns else ()
    capacity = fit.coefficients[fit.design.slices["pv"]] * mw if years else np.empty(0)
    by_year = pd.DataFrame(
        {
            "season_year": years,
            "start": pd.to_datetime([f"{y}-07-01" for y in years], utc=True),
            "end": pd.to_datetime([f"{y + 1}-07-01" for y in years], utc=True),
            "capacity_mw": capacity,
            "low": np.nan,
            "high": np.nan,
            "register_mw": np.nan,
        }
    )
    counts = components["flag"].value_counts()
    return SiteFit(
        history.site,
        card,
        components,
        history.conditions.temperature_c,
        by_year,
        pd.DataFrame(columns=["start", "end", "step_mw"]),
        counts[counts > 0].to_dict(),
        100 * mw,
        history.notes,
    )

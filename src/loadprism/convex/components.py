"""A split's components in MW, and the heating that its seasonal terms had absorbed."""

from dataclasses import dataclass

import numpy as np

from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.network.arrays import Floats
from loadprism.physics import meter
from loadprism.prepare.series import trailing_mean

_MILD_WEEK_C = 14.5


@dataclass(frozen=True)
class Components:
    """Generation is positive, and includes metered generators. NaN where weather is unknown."""

    base_mw: Floats
    heating_mw: Floats
    cooling_mw: Floats
    pv_mw: Floats
    wind_mw: Floats
    residual_mw: Floats

    @property
    def demand_mw(self) -> Floats:
        """Modelled demand. A part that could not be separated is inside `base_mw`."""
        return self.base_mw + np.nan_to_num(self.heating_mw) + np.nan_to_num(self.cooling_mw)


def components_of(split: Split) -> Components:
    fit, unknown = split.fit, np.full(split.history.grid.size, np.nan)
    if fit is None:
        return Components(*[unknown] * 6)
    mw, behind = fit.point_mw, split.history.behind_mw
    absorbed = absorbed_heating(fit) if split.is_default else 0.0
    parts = {
        "base": (fit.component("base") - absorbed) * mw,
        "heating": (fit.component("heating") + absorbed) * mw,
        "cooling": fit.component("cooling") * mw,
        "pv": behind.get("solar", 0.0) - fit.component("pv") * mw,
        "wind": behind.get("wind", 0.0) - fit.component("wind") * mw,
    }
    residual_mw = split.observed_mw - meter.net(**parts)
    if split.history.site.kind == "substation":
        if "heating" not in fit.design.columns:
            parts["heating"] = parts["cooling"] = unknown
        if "pv" not in fit.design.columns and "solar" not in behind:
            parts["pv"] = unknown
    return Components(
        **{f"{name}_mw": part for name, part in parts.items()}, residual_mw=residual_mw
    )


def absorbed_heating(fit: Fit) -> Floats:
    """The rise of the seasonal terms above their level in the mild weeks on either side, in points.

    Heating follows the season as well as the week's weather, and the harmonics and drift take that
    part. It counts for no more in total than the response to weather, so a site that shows no
    response is given no heating.
    """
    conditions, design = fit.conditions, fit.design
    absorbed = np.zeros(conditions.grid.size)
    if "heating" not in design.columns:
        return absorbed
    seasonal = fit.power("harmonics", "drift")
    week_c = trailing_mean(conditions.temperature_c, 7 * conditions.grid.per_day)
    mild = design.rows & (week_c >= min(_MILD_WEEK_C, np.quantile(week_c[design.rows], 0.8)))
    for band in range(design.bands):
        periods, anchors = (np.flatnonzero(m & (design.band == band)) for m in (True, mild))
        if len(anchors):
            rise = seasonal[periods] - np.interp(periods, anchors, seasonal[anchors])
            absorbed[periods] = np.maximum(rise, 0)
    response = max(fit.component("heating")[design.rows].sum(), 0.0)
    return np.asarray(absorbed * min(1.0, response / max(absorbed[design.rows].sum(), 1e-9)))

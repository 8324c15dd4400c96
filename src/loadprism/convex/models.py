"""Which terms a site gets, given its kind and the weather that is known there."""

import numpy as np

from loadprism.convex.columns import Term
from loadprism.convex.options import ModelOptions
from loadprism.convex.terms.calendar import Christmas, Holidays, Lighting, Profile
from loadprism.convex.terms.fleet import Daylight, Fleet, SkyError
from loadprism.convex.terms.seasons import Drift, Harmonics
from loadprism.convex.terms.solar import Solar
from loadprism.convex.terms.temperature import Cooling, Heating
from loadprism.convex.terms.variants import Unbounded
from loadprism.convex.terms.wind import Wind
from loadprism.network.arrays import Mask
from loadprism.prepare.conditions import Conditions

LEAST_DAYS = 180
"""Fits on fewer days are wild."""
_DRIFT_STEPS = {"default": 30.0, "reference": 3000.0}
_NEARLY_ALL = 0.98


def terms_for(conditions: Conditions, rows: Mask, options: ModelOptions) -> list[Term]:
    """The model of a site whose usable readings are `rows`."""
    kind = conditions.site.kind
    devices: list[Term] = []
    if kind == "substation" and _covers(conditions, rows, "temperature_c"):
        devices += [Heating()] if options.model == "reference" else [Heating(), Cooling()]
    if kind != "wind" and _covers(conditions, rows, "ghi_w_m2"):
        devices += [Solar()] if options.model == "reference" else [Fleet()]
        if kind == "substation" and options.model == "default":
            devices += [SkyError(), Daylight()]
    if kind == "wind" and _covers(conditions, rows, "hub_wind_m_s"):
        devices.append(Wind())
    if not options.bounds:
        devices = [Unbounded(term) for term in devices]
    return [*_demand(options), *devices] if kind == "substation" else devices


def _demand(options: ModelOptions) -> list[Term]:
    terms: list[Term] = [Profile(), Holidays(), Christmas(), Lighting()]
    if options.harmonics:
        terms.append(Harmonics())
    if options.drift:
        terms.append(Drift(options.drift_step or _DRIFT_STEPS[options.model]))
    return terms


def _covers(conditions: Conditions, rows: Mask, name: str) -> bool:
    """Whether a variable is worth the rows that it lacks: it leaves enough days, or half."""
    known = int((rows & ~np.isnan(getattr(conditions, name))).sum())
    return known > 0 and known >= min(LEAST_DAYS * conditions.grid.per_day, rows.sum() / 2)

"""Which terms a site gets, given its kind and the weather that is known there."""

import numpy as np

from loadprism.convex.columns import Term
from loadprism.convex.options import ModelOptions
from loadprism.convex.terms.calendar import Christmas, Holidays, Lighting, NightLevels, Profile
from loadprism.convex.terms.fleet import BrightDays, Fleet, MiddayDip, SkyError, typical_fleet
from loadprism.convex.terms.seasons import Drift, Harmonics
from loadprism.convex.terms.solar import Solar, single_plane
from loadprism.convex.terms.temperature import Cooling, Heating
from loadprism.convex.terms.variants import Pinned, Unbounded
from loadprism.convex.terms.wind import Wind, WindChill
from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.readings import LEAST_DAYS

_DRIFT_STEPS = {"default": 30.0, "reference": 3000.0}
_NEARLY_ALL = 0.98
_WARM_C, _LEAST_WARM_DAYS = 23.0, 5
_STORAGE_HEATING_ZONES = ("Europe/London", "Europe/Dublin")


def terms_for(
    conditions: Conditions,
    rows: Mask,
    options: ModelOptions,
    pv_capacity: Floats | None = None,
    hidden_wind: bool = False,
) -> list[Term]:
    """The model of a site whose usable readings are `rows`.

    `pv_capacity` pins each season-year's capacity, in points.
    """
    kind = conditions.site.kind
    terms: list[Term] = []
    if kind == "substation":
        terms += _demand(conditions, rows, options)
    if kind != "wind" and _covers(conditions, rows, "ghi_w_m2"):
        terms += _solar(options, pv_capacity, hidden=kind == "substation")
    if kind == "wind" and _covers(conditions, rows, "hub_wind_m_s"):
        terms.append(Wind())
    if hidden_wind:
        terms += [Wind(), WindChill()]
    return terms if options.bounds else [Unbounded(term) for term in terms]


def _demand(conditions: Conditions, rows: Mask, options: ModelOptions) -> list[Term]:
    is_default = options.model == "default"
    terms: list[Term] = [Profile(), Holidays(), Christmas(), Lighting()]
    if is_default and conditions.site.timezone in _STORAGE_HEATING_ZONES:
        terms.append(NightLevels())
    if options.harmonics:
        terms.append(Harmonics())
    if options.drift:
        terms.append(Drift(options.drift_step or _DRIFT_STEPS[options.model]))
    if _covers(conditions, rows, "temperature_c"):
        terms.append(Heating())
        warm_days = np.unique(conditions.calendar.day[rows & (conditions.temperature_c > _WARM_C)])
        if is_default and len(warm_days) >= _LEAST_WARM_DAYS:
            terms.append(Cooling())
    return terms


def _solar(options: ModelOptions, capacity: Floats | None, hidden: bool) -> list[Term]:
    if options.model == "reference":
        return [Solar() if capacity is None else Pinned(Solar(single_plane), capacity)]
    fleet = Fleet() if capacity is None else Pinned(Solar(typical_fleet), capacity)
    return [fleet, SkyError(), BrightDays(), MiddayDip()] if hidden else [fleet]


def _covers(conditions: Conditions, rows: Mask, name: str) -> bool:
    """Whether a variable is worth the rows that it lacks: it leaves enough days, or half."""
    known = int((rows & ~np.isnan(getattr(conditions, name))).sum())
    return known > 0 and known >= min(LEAST_DAYS * conditions.grid.per_day, rows.sum() / 2)


def has_wind(conditions: Conditions, rows: Mask) -> bool:
    """Hidden wind is rare, so its term must cost hardly any rows that have other weather."""
    others = rows & ~(np.isnan(conditions.temperature_c) & np.isnan(conditions.ghi_w_m2))
    known = (rows & ~np.isnan(conditions.hub_wind_m_s)).sum()
    return bool(known > 0 and known >= _NEARLY_ALL * (others.sum() or rows.sum()))

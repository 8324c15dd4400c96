"""The outage vocabulary: named ways to know less, for scores, training and live warnings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from loadprism.forecasting.protocol import AsOfView
from loadprism.network.grid import DAY_S, HOUR_S
from loadprism.network.vocabulary import WEATHER, WIND_HEIGHTS_M
from loadprism.prepare.series import covers

VOCABULARY_VERSION = 1
"""Raised whenever a name changes its meaning, so that stored scores stay comparable."""

TEACHING_DAYS = 90
"""Of readings with past weather: a season, which shows the site's response to it."""
WEATHER_LOST_S = 14 * DAY_S
IRRADIANCE = frozenset({"ghi_w_m2", "dni_w_m2", "dhi_w_m2", "cloud_cover_pct"})
TEMPERATURE = frozenset({"temperature_c", "dew_point_c", "specific_humidity_kg_kg"})
"""Absolute humidity follows temperature closely enough to stand in for it."""
_NEEDS = {
    "substation": {"temperature_absent": {"temperature_c"}, "irradiance_absent": set(IRRADIANCE)},
    "solar": {"irradiance_absent": set(IRRADIANCE)},
    "wind": {"weather_absent": set(WIND_HEIGHTS_M)},
}
"""Dispatched plant needs none."""


@dataclass(frozen=True)
class Outage:
    """What did not arrive before an origin."""

    power_lost_s: int = 0
    runs_missed_s: int = 0
    variables_lost: frozenset[str] = frozenset()
    """Gone from the last `WEATHER_LOST_S` and from every run."""
    weather_late_s: int = 0
    """How long before the origin the other observed variables stop."""
    neighbours_lost_s: int = 0


def _storm(fresh: AsOfView) -> Outage:
    """The meter is lost at the last week's most unusual temperature, wind or load."""
    history = fresh.history
    week, month = 7 * history.grid.per_day, 28 * history.grid.per_day
    drivers = (history.usable_mw, history.conditions.temperature_c, history.conditions.hub_wind_m_s)
    severity = np.zeros(min(week, history.grid.size))
    for values in drivers:
        usual = values[-month:][~np.isnan(values[-month:])]
        if usual.size and usual.std() > 0:
            severity = np.fmax(severity, np.abs(values[-week:] - usual.mean()) / usual.std())
    return Outage(power_lost_s=(len(severity) - int(severity.argmax())) * history.grid.step_s)


_POWER_STATES = {
    "power_late_6h": Outage(power_lost_s=6 * HOUR_S),
    "power_stalled_3d": Outage(power_lost_s=3 * DAY_S),
    "power_absent": Outage(power_lost_s=28 * DAY_S),
}
SCENARIOS: Mapping[str, Outage | Callable[[AsOfView], Outage]] = {
    "fresh": Outage(),
    "weather_stale_1d": Outage(runs_missed_s=DAY_S),
    "weather_stale_2d": Outage(runs_missed_s=2 * DAY_S),
    "irradiance_absent": Outage(variables_lost=IRRADIANCE),
    "temperature_absent": Outage(variables_lost=TEMPERATURE),
    "weather_absent": Outage(variables_lost=frozenset(WEATHER)),
    **_POWER_STATES,
    "storm_outage": _storm,
    "feed_absent": Outage(power_lost_s=28 * DAY_S, neighbours_lost_s=28 * DAY_S),
    "all_absent": Outage(power_lost_s=28 * DAY_S, variables_lost=frozenset(WEATHER)),
}
"""Each is an outage, or chooses one from what would otherwise have been known."""


def state_of(known: AsOfView) -> str:
    """The scenarios that a view is in, or `weather_short`, joined by semicolons."""
    history = known.history
    silent_s = history.grid.step_s * (history.grid.size - history.read_until)
    power = [name for name in _POWER_STATES if silent_s >= _POWER_STATES[name].power_lost_s][-1:]
    weather = _weather_state(known) if history.site.kind in _NEEDS else []
    if power + weather == ["power_absent", "weather_absent"]:
        return "all_absent"
    return ";".join(power + weather)


def _weather_state(known: AsOfView) -> list[str]:
    history, size, per_day = known.history, known.horizon.size, known.horizon.per_day
    needs, past = _NEEDS[history.site.kind], history.conditions.weather
    covered, enough = {}, TEACHING_DAYS * per_day
    for state, names in needs.items():
        members = np.vstack([known.runs.newest(name, history.grid.size, size) for name in names])
        periods = np.flatnonzero(~np.isnan(members).all(axis=0))
        taught = any(covers(past[k], history.usable, enough) for k in names & past.keys())
        if taught and len(periods) >= per_day:
            covered[state] = int(periods[-1]) + 1
    if not covered:
        return ["weather_absent"]
    age_days = (known.origin_s - int(known.runs.issue_s[-1])) // DAY_S
    short_days = (size - max(covered.values())) // per_day
    # Observations that stand in for a run show its age only by ending early.
    stale_days = min(short_days if known.runs.is_observed else age_days, 2)
    run = (
        [f"weather_stale_{stale_days}d"] if stale_days > 0 else ["weather_short"] * (short_days > 0)
    )
    return run + [state for state in needs if state not in covered]

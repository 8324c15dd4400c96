"""What a site's readings and weather can support, by the rules that withhold lines of a card.

The model is imported only for a site that has a place, because SciPy and pvlib take longer to
load than most checks take to run.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from loadprism.network.errors import InputError
from loadprism.network.network import SiteData
from loadprism.prepare.flags import Flag
from loadprism.prepare.readings import LEAST_DAYS, Readings
from loadprism.prepare.sign import check_sign

if TYPE_CHECKING:
    from loadprism.prepare.history import History


@dataclass(frozen=True)
class Review:
    supports: str
    weather: dict[str, float] = field(default_factory=dict)
    """The share of the readings' span in which each variable is known and believable."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def review_of(data: SiteData, readings: Readings, until: pd.Timestamp | None) -> Review:
    """What would stop a fit is only a warning here, because the readings are still of use."""
    try:
        if np.isnan([data.site.latitude, data.site.longitude]).any():
            needs = "a place (--lat, --lon)" + " and weather (--weather)" * (not data.weather)
            return Review(_given(needs, readings), warnings=check_sign(data.site, readings))
        from loadprism.prepare.history import history_of

        history = history_of(data, until)
        if data.weather:
            return _with_weather(history)
        return Review(_given("weather (--weather)", readings), notes=history.notes)
    except InputError as fault:
        return Review("No card, until the warning is dealt with.", warnings=(str(fault),))


def _given(needs: str, readings: Readings) -> str:
    if np.count_nonzero(readings.flags == Flag.OK) < LEAST_DAYS * readings.grid.per_day:
        return f"No card: it needs {LEAST_DAYS} usable days, and {needs}."
    return f"A card, once it has {needs}."


def _with_weather(history: "History") -> Review:
    from loadprism.cards import support
    from loadprism.convex.options import ModelOptions
    from loadprism.convex.split import split_history

    weather = history.conditions.weather
    known = {name: float(np.mean(~np.isnan(values))) for name, values in weather.items()}
    if not any(known.values()):
        raise InputError("The weather and the readings do not overlap. Check the weather's dates.")
    split = split_history(history, ModelOptions())
    notes = history.notes + split.notes
    if (reason := support.why_nothing(split)) or split.fit is None:
        return Review(f"No card. {reason}", known, notes)
    kind = history.site.kind
    reasons = {
        "demand": None,
        "heating": support.why_no_heating(split.fit),
        "solar": support.why_no_solar(split.fit),
    }
    if kind == "wind":
        reasons[kind] = None if kind in split.fit.design.columns else "It needs wind speed."
    reasons = {name: why for name, why in reasons.items() if kind in ("substation", name)}
    found = ", ".join(name for name, why in reasons.items() if not why)
    lacking = "".join(f" No {name}: {why}" for name, why in reasons.items() if why)
    return Review(f"A card with {found}.{lacking}" if found else lacking.strip(), known, notes)

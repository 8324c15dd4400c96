"""What a site's readings and weather can support, by the rules that withhold lines of a card.

The model is imported only for a site that has a place, because SciPy takes longer to load
than most checks take to run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from loadprism.io.time.zones import shown
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, epoch_seconds
from loadprism.network.network import Cell, SiteData
from loadprism.network.vocabulary import WEATHER
from loadprism.prepare.daylight import Daylight
from loadprism.prepare.flags import Flag
from loadprism.prepare.readings import LEAST_DAYS, Readings
from loadprism.prepare.sign import check_sign
from loadprism.prepare.weather import believed_in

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
            needs = "a place (--lat, --lon)" + " with weather (--weather)" * (not data.weather)
            found = tuple(finding.text for finding in readings.findings)
            return Review(_given(needs, readings), warnings=found + check_sign(data.site, readings))
        from loadprism.prepare.history import history_of

        history = history_of(data, until)
        if data.weather:
            return _with_weather(history, data.weather)
        return Review(_given("weather (--weather)", readings), notes=history.notes)
    except InputError as fault:
        return Review("No card, until the warning is dealt with.", warnings=(str(fault),))


def _given(needs: str, readings: Readings) -> str:
    if np.count_nonzero(readings.flags == Flag.OK) < LEAST_DAYS * readings.grid.per_day:
        return f"No card: it needs {LEAST_DAYS} usable days, and {needs}."
    return f"A card, once it has {needs}."


def _with_weather(history: History, cells: Sequence[Cell]) -> Review:
    from loadprism.cards import support
    from loadprism.convex.models import is_rare
    from loadprism.convex.options import ModelOptions
    from loadprism.convex.split import split_history
    from loadprism.devices import devices_at

    weather = history.conditions.weather
    known = {name: float(np.mean(~np.isnan(values))) for name, values in weather.items()}
    if not (any(known.values()) or history.spoilt_by):
        raise InputError("The weather and the readings do not overlap. Check the weather's dates.")
    split = split_history(history, ModelOptions())
    notes = (*history.notes, *_weather_faults(history, cells), *split.notes)
    if (reason := support.why_nothing(split)) or split.fit is None:
        return Review(f"No card. {reason}", known, notes)
    kind = history.site.kind
    reasons: dict[str, str | None] = {"demand": None} if kind == "substation" else {}
    for device in devices_at(kind):
        if device.quantities and not is_rare(device, kind):
            reasons[device.label.lower()] = support.why_no_device(split, device)
    found = ", ".join(name for name, why in reasons.items() if not why)
    lacking = "".join(f" No {name}: {why}" for name, why in reasons.items() if why)
    return Review(f"A card with {found}.{lacking}" if found else lacking.strip(), known, notes)


def _weather_faults(history: History, cells: Sequence[Cell]) -> Iterator[str]:
    """What is left out of each variable's nearest source, during the readings."""
    grid = history.grid
    daylight = Daylight.around(grid, history.conditions.sun, history.site.latitude, DAY_S)
    for name in WEATHER:
        for cell in [cell for cell in cells if name in cell.table][:1]:
            given = epoch_seconds(cell.table["period_start"])[cell.table[name].notna()]
            given = given[(given >= grid.start_s) & (given < grid.end_s)]
            if len(faults := np.setdiff1d(given, believed_in(cell, name, daylight)[0], True)):
                yield (
                    f"{len(faults):,} values of {name} are stuck or impossible, and count as "
                    f"missing; the first is at {shown(faults[0])} UTC."
                )

"""Cards and flags in a planner's words."""

import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

_BAND = "Response to colder weather, from {}."
QUANTITIES = {
    "pv_capacity": ("Solar capacity", "Output in the best conditions, in the latest year."),
    "pv_energy": ("Solar energy", "A year's output, on average over the history."),
    "wind_capacity": ("Wind capacity", "Output in the best conditions."),
    "heating_slope_seasonal": (
        "Heating",
        "How much more a day draws on average for being 10 °C colder, the season included.",
    ),
    "heating_slope_night": ("Heating, night", _BAND.format("00:00 to 06:00")),
    "heating_slope_morning": ("Heating, morning", _BAND.format("06:00 to 11:00")),
    "heating_slope_midday": ("Heating, midday", _BAND.format("11:00 to 16:00")),
    "heating_slope_evening": ("Heating, evening", _BAND.format("16:00 to 24:00")),
    "cooling_slope": ("Cooling", "Extra demand when hot weather turns 10 °C hotter."),
    "peak_demand": ("Peak demand", "In the last year, with generation removed."),
    "peak_demand_cold": (
        "Peak in severe cold",
        "In a 1-in-20 cold spell, with generation removed.",
    ),
    "minimum_net_load": ("Minimum net load", "On a clear, quiet summer day. Negative is export."),
    "headroom": ("Headroom", "The site's limit, less its peak demand."),
    "headroom_cold": ("Headroom in severe cold", "The site's limit, less its peak in severe cold."),
}

FLAG_LABELS = {
    "ok": "Used",
    "missing": "No reading",
    "false_zero": "Zero, as when a meter drops out",
    "stuck": "Stuck at one value",
    "sentinel": "An error code",
    "spike": "An implausible jump",
    "straight_line": "A gap filled with a straight line",
    "conflict": "Two different readings for one time",
    "commissioning": "Before the site was in full service",
    "excluded": "In your exclusions",
    "no_weather": "No weather",
    "transfer": "Load switched in or out",
    "generator_missing": "No reading from a generator behind it",
}

KIND_LABELS = {
    "substation": "Substation",
    "solar": "Metered solar farm",
    "wind": "Metered wind farm",
}


class CardLine(NamedTuple):
    """One row of a card, as text."""

    label: str
    meaning: str
    estimate: str
    interval: str
    unit: str
    status: str
    note: str


def card_line(row: Mapping[Hashable, Any]) -> CardLine:
    """A row of `cards.csv`, with its three numbers rounded alike."""
    label, meaning = QUANTITIES.get(row["quantity"], (row["quantity"].replace("_", " "), ""))
    values = (row["estimate"], row["low"], row["high"])
    size = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    estimate, low, high = (number(value, size) for value in values)
    interval = f"{low} to {high}" if math.isfinite(row["low"]) else ""
    note = row["note"] if isinstance(row.get("note"), str) else ""
    return CardLine(label, meaning, estimate, interval, row["unit"], row["status"], note)


def number(value: float, size: float | None = None) -> str:
    """Rounded as three significant figures of `size` (or itself) would be. A dash if unknown."""
    if not math.isfinite(value):
        return "–"
    size = abs(value) if size is None else size
    decimals = min(max(2 - math.floor(math.log10(size)), 0), 5) if size > 1e-6 else 0
    return f"{value:z,.{decimals}f}"

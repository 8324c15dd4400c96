"""Cards and flags in a planner's words."""

import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from loadprism.cards.sizing import HEADROOMS, METERED_PEAK, SIZING
from loadprism.cards.support import device_quantities
from loadprism.devices.quantity import Quantity

FLAG_LABELS = {
    "ok": "Used",
    "missing": "No reading",
    "false_zero": "Zero, as when a meter drops out",
    "stuck": "Stuck at one value",
    "sentinel": "An error code",
    "spike": "A sudden jump and return",
    "straight_line": "A gap filled with a straight line",
    "copied": "A copy of an earlier day",
    "stray": "Dated far from all the rest",
    "meter_change": "On another scale, sign or clock",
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
    "battery": "Metered battery",
    "generator": "Metered generator",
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


def card_quantities() -> dict[str, Quantity]:
    """Every line that a card may have, by name."""
    return {
        q.name: q
        for q in (*device_quantities("substation"), METERED_PEAK, *SIZING, *HEADROOMS.values())
    }


def card_line(row: Mapping[Hashable, Any]) -> CardLine:
    """A row of `cards.csv`."""
    quantity = card_quantities()[row["quantity"]]
    estimate, interval = rounded_alike(row)
    note = row["note"] if isinstance(row.get("note"), str) else ""
    return CardLine(
        quantity.label, quantity.meaning, estimate, interval, row["unit"], row["status"], note
    )


def rounded_alike(row: Mapping[Hashable, Any]) -> tuple[str, str]:
    """A row's `estimate`, and its range from `low` to `high`."""
    values = (row["estimate"], row["low"], row["high"])
    size = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    estimate, low, high = (number(value, size) for value in values)
    return estimate, f"{low} to {high}" if math.isfinite(row["low"]) else ""


def number(value: float, size: float | None = None) -> str:
    """Rounded as three significant figures of `size` (or itself) would be. A dash if unknown."""
    if not math.isfinite(value):
        return "–"
    size = abs(value) if size is None else size
    decimals = min(max(2 - math.floor(math.log10(size)), 0), 5) if size > 1e-6 else 0
    return f"{value:z,.{decimals}f}"

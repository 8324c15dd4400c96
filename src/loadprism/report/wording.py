"""Cards and flags in a planner's words."""

import math
import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from loadprism.cards.sizing import HEADROOMS, METERED_PEAK, SIZING
from loadprism.cards.support import device_quantities
from loadprism.devices.quantity import Quantity
from loadprism.network.units import Scale, number

DATE = "%d %b %Y"
DATE_TIME, DAY_TIME = f"{DATE} %H:%M", "%a %d %b %H:%M"
_FIGURES = ("estimate", "low", "high")
_PATH = re.compile(r"^[^:]*[/\\.][^:]*: (?=[a-z'])")
_FOR_OPERATORS = re.compile(r"(^|\s)--[a-z]|'loadprism |^Unexpected \w+:|\b(column|table) '")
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
    """A row of `cards.csv`, in a unit that suits the site."""
    quantity, scale = card_quantities()[row["quantity"]], Scale.of(row.get("size_mw", 1.0))
    estimate, interval = rounded_alike({k: row[k] * scale.per_mw for k in _FIGURES})
    note = row["note"] if isinstance(row.get("note"), str) else ""
    unit = scale.named(row["unit"])
    return CardLine(quantity.label, quantity.meaning, estimate, interval, unit, row["status"], note)


def rounded_alike(row: Mapping[Hashable, Any]) -> tuple[str, str]:
    """A row's `estimate`, and its range from `low` to `high`."""
    values = [row[name] for name in _FIGURES]
    size = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    estimate, low, high = (number(value, size) for value in values)
    return estimate, f"{low} to {high}" if math.isfinite(row["low"]) else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def plain(text: str) -> str:
    """A message without the remedies, paths and codes that are for whoever runs the command."""
    sentences = re.split(r"(?<=[.?]) (?=[A-Z'])", _PATH.sub("", text))
    kept = [each for each in sentences if not _FOR_OPERATORS.search(each)]
    words = " ".join(kept) or "Its input needs attention, as the command's own output says."
    for flag, label in FLAG_LABELS.items():
        words = words.replace(f"flagged {flag}.", f"left out as: {label.lower()}.")
    return words[:1].upper() + words[1:]

"""One line of a card, and the table of a site's lines."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from loadprism.devices.quantity import Quantity

type Status = Literal["precise", "weak", "uncalibrated", "withheld"]


@dataclass(frozen=True)
class Line:
    """Values are in MW; for energy, the mean output."""

    quantity: Quantity
    status: Status
    note: str
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


def withheld(quantity: Quantity, reason: str) -> Line:
    return Line(quantity, "withheld", reason)


def untested(quantity: Quantity, estimate_mw: float, note: str, otherwise: str = "") -> Line:
    """An estimate with no interval; withheld for the reason `otherwise` if it is unknown."""
    if np.isnan(estimate_mw):
        return withheld(quantity, otherwise)
    return Line(quantity, "uncalibrated", note, estimate_mw)


def card_table(site: str, lines: Iterable[Line], point_mw: float) -> pd.DataFrame:
    """The rows of `cards.csv`."""
    return pd.DataFrame(
        {
            "site": site,
            "quantity": line.quantity.name,
            "estimate": line.estimate * line.quantity.unit.per_mw,
            "low": line.low * line.quantity.unit.per_mw,
            "high": line.high * line.quantity.unit.per_mw,
            "unit": line.quantity.unit.text,
            "estimate_points": line.estimate / point_mw,
            "status": line.status,
            "note": " ".join(line.note.split()),
        }
        for line in lines
    )

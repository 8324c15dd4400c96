"""One line of a card, and the table of a site's lines."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from loadprism.network.grid import YEAR_DAYS

Status: TypeAlias = Literal["precise", "weak", "uncalibrated", "withheld"]


@dataclass(frozen=True)
class Line:
    """Values are in MW; for energy, the mean output."""

    quantity: str
    status: Status
    note: str
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


def withheld(quantity: str, reason: str) -> Line:
    return Line(quantity, "withheld", reason)


def untested(quantity: str, estimate_mw: float, note: str, otherwise: str = "") -> Line:
    """An estimate with no interval; withheld for the reason `otherwise` if it is unknown."""
    if np.isnan(estimate_mw):
        return withheld(quantity, otherwise)
    return Line(quantity, "uncalibrated", note, estimate_mw)


def card_table(site: str, lines: Iterable[Line], point_mw: float) -> pd.DataFrame:
    """The rows of `cards.csv`."""
    rows = []
    for line in lines:
        unit = "MW per 10 °C" if "slope" in line.quantity else "MW"
        unit, scale = ("MWh a year", 24 * YEAR_DAYS) if "energy" in line.quantity else (unit, 1.0)
        rows.append(
            {
                "site": site,
                "quantity": line.quantity,
                "estimate": line.estimate * scale,
                "low": line.low * scale,
                "high": line.high * scale,
                "unit": unit,
                "estimate_points": line.estimate / point_mw,
                "status": line.status,
                "note": line.note.strip(),
            }
        )
    return pd.DataFrame(rows)

"""`planning.csv`: a site's peaks and minimum in each season that was read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from loadprism.cards.gross import generation_error_mw, read_mw
from loadprism.cards.planning import Planning
from loadprism.cards.replay import spread_of
from loadprism.cards.spells import LEAST_MIDSEASON_DAYS
from loadprism.convex.intervals import Z_80
from loadprism.convex.split import Split
from loadprism.network.arrays import Mask
from loadprism.network.grid import YEAR_S
from loadprism.prepare.series import distinct

_SEASONS = ("winter", "spring", "summer", "autumn")
_METER_ERROR = 0.01
_TYPES = {
    "site": "str",
    "year": "int64",
    "season": "str",
    "days": "int64",
    **{
        f"{figure}_{part}": "datetime64[us, UTC]" if part == "time" else "float64"
        for figure, parts in {
            "metered_peak": ("mw", "time"),
            "gross_peak": ("mw", "low", "high", "time"),
            "corrected_peak": ("mw", "low", "high"),
            "minimum": ("mw", "low", "high", "time"),
        }.items()
        for part in parts
    },
    "growth": "float64",
}


def season_table(split: Split, planning: Planning | None) -> pd.DataFrame:
    """Without `planning`, only what the meter showed."""
    is_substation = split.history.site.kind == "substation"
    rows = _rows(split, planning) if is_substation else ()
    table = pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)
    before = table.assign(year=table["year"] + 1)[["year", "season", "corrected_peak_mw"]]
    earlier_mw = table[["year", "season"]].merge(before, how="left")["corrected_peak_mw"]
    return table.assign(growth=table["corrected_peak_mw"] / earlier_mw - 1)


def _rows(split: Split, planning: Planning | None) -> Iterator[dict[str, Any]]:
    history, metered_mw = split.history, read_mw(split)
    site, times = history.site, history.grid.times
    quarter = (history.conditions.calendar.month + 1) // 3  # December opens the first
    error_mw = Z_80 * generation_error_mw(planning.site.past_fit) if planning else None
    is_read = ~np.isnan(metered_mw)
    for number in distinct(quarter[is_read]):
        within = np.flatnonzero((quarter == number) & is_read)
        top, bottom = within[metered_mw[within].argmax()], within[metered_mw[within].argmin()]
        days = len(distinct(history.conditions.calendar.day[within]))
        meter_mw = _METER_ERROR * np.abs(metered_mw[within]).max()
        row = {
            "site": site.name,
            "year": 1970 + (3 * number - 1) // 12,
            "season": _SEASONS[(number + 2 * (site.latitude < 0)) % 4],
            "days": days,
            "metered_peak_mw": metered_mw[top],
            "metered_peak_time": times[int(top)],
            "minimum_mw": metered_mw[bottom],
            "minimum_low": metered_mw[bottom] - meter_mw,
            "minimum_high": metered_mw[bottom] + meter_mw,
            "minimum_time": times[int(bottom)],
        }
        if planning is not None and error_mw is not None:
            gross_mw = planning.site.past_mw
            at = within[gross_mw[within].argmax()]
            half_mw = np.hypot(error_mw[at], meter_mw)
            row |= {
                "gross_peak_mw": gross_mw[at],
                "gross_peak_low": max(gross_mw[at] - half_mw, metered_mw[top] - meter_mw),
                "gross_peak_high": gross_mw[at] + half_mw,
                "gross_peak_time": times[int(at)],
            }
            if days >= LEAST_MIDSEASON_DAYS:
                row |= _corrected(planning, quarter == number)
        yield row


def _corrected(planning: Planning, season: Mask) -> dict[str, float]:
    """The peak under each year's weather, with demand at the level that it had in this season."""
    site, conditions = planning.site, planning.fit.conditions
    months = distinct(conditions.calendar.month[season] % 12)
    peaks_mw = np.fmax.reduce(planning.extremes.demand[:, months], axis=1)
    if np.isnan(peaks_mw).all():
        return {}
    seconds, cut_s = conditions.grid.seconds, planning.fit.layout.cut_s
    latest = np.searchsorted(seconds, cut_s - 1 - (cut_s - 1 - seconds[season]) % YEAR_S)
    since_mw = (
        site.level_mw[latest.clip(max=len(seconds) - 1)].mean() - site.level_mw[season].mean()
    )
    figures = (
        spread_of(peaks_mw[~np.isnan(peaks_mw)]) / site.grown(seconds[season]).mean() - since_mw
    )
    return dict(
        zip(
            ("corrected_peak_mw", "corrected_peak_low", "corrected_peak_high"), figures, strict=True
        )
    )

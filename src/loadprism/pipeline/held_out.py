"""The test of the planning ranges: work them out before a site's later years, and see what came."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from loadprism.cards import support
from loadprism.cards.gross import read_mw
from loadprism.cards.planning import Planning, Ranged
from loadprism.cards.spells import LEAST_MIDSEASON_DAYS
from loadprism.convex.options import ModelOptions
from loadprism.convex.split import Split
from loadprism.network.errors import InputError
from loadprism.network.grid import YEAR_S, instant_of
from loadprism.network.network import SiteData
from loadprism.pipeline.modelled import modelled

FEWEST_YEARS = 4
"""To hold out, over all sites."""
_LEAST_YEARS_BEFORE = 0.9


class LaterYear(NamedTuple):
    """What the meter read in the year after a cut."""

    cut_s: float
    highest_mw: float
    lowest_mw: float


def later_years(split: Split, count: int) -> list[LaterYear]:
    """Of so many of the last years, those that can be a test: read, with the site unchanged."""
    assert split.fit
    grid, layout, years = split.history.grid, split.fit.layout, []
    changes_s = [grid.seconds[t.start] for t in split.transfers if t.stop is None]
    changes_s += [at for steps_s in layout.steps_s.values() for at in steps_s]
    cuts_s = layout.cut_s - YEAR_S * np.arange(1, count + 1)
    for cut_s in cuts_s[cuts_s - layout.start_s > _LEAST_YEARS_BEFORE * YEAR_S]:
        came_mw = read_mw(split)[(grid.seconds >= cut_s) & (grid.seconds < cut_s + YEAR_S)]
        is_read = np.isnan(came_mw).sum() < LEAST_MIDSEASON_DAYS * grid.per_day
        if is_read and not any(cut_s <= at < cut_s + YEAR_S for at in changes_s):
            years.append(
                LaterYear(float(cut_s), float(np.nanmax(came_mw)), float(np.nanmin(came_mw)))
            )
    return years


def held_out(
    data: SiteData, options: ModelOptions, years: Sequence[LaterYear]
) -> list[tuple[Ranged, float]]:
    """For each year, the range of the meter's peak and then of its minimum, with what came."""
    trials = []
    for year in years:
        with suppress(InputError):
            site = modelled(data, instant_of(year.cut_s), options).standing
            if site is None or support.why_nothing(site.split):
                continue
            if not (planning := Planning(site)).why_not_all_year():
                trials.append((planning.metered_peak(), year.highest_mw))
                trials.append((planning.minimum_net_load(), year.lowest_mw))
    return trials

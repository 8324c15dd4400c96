"""The test of the planning ranges: work them out before a site's later years, and see what came."""

from contextlib import suppress

import numpy as np
import pandas as pd

from loadprism.cards import support
from loadprism.cards.gross import read_mw
from loadprism.cards.planning import Planning, Ranged
from loadprism.cards.spells import LEAST_MIDSEASON_DAYS
from loadprism.convex.options import ModelOptions
from loadprism.network.errors import InputError
from loadprism.network.grid import YEAR_S, instant_of
from loadprism.network.network import SiteData
from loadprism.pipeline.modelled import modelled

_LEAST_YEARS_BEFORE = 0.9


def held_out(
    data: SiteData, until: pd.Timestamp | None, options: ModelOptions, years: int
) -> list[tuple[Ranged, float]]:
    """The range of the meter's peak, then of its minimum, each with what came, for up to so many
    of the last years. A year in which the site itself changed is no test."""
    trials = []
    split = modelled(data, until, options).split
    if split.fit is None:
        return []
    grid, layout = split.history.grid, split.fit.layout
    changes_s = [grid.seconds[t.start] for t in split.transfers if t.stop is None]
    changes_s += [at for steps_s in layout.steps_s.values() for at in steps_s]
    cuts_s = layout.cut_s - YEAR_S * np.arange(1, years + 1)
    for cut_s in cuts_s[cuts_s - layout.start_s > _LEAST_YEARS_BEFORE * YEAR_S]:
        came_mw = read_mw(split)[(grid.seconds >= cut_s) & (grid.seconds < cut_s + YEAR_S)]
        is_read = np.isnan(came_mw).sum() < LEAST_MIDSEASON_DAYS * grid.per_day
        if not is_read or any(cut_s <= at < cut_s + YEAR_S for at in changes_s):
            continue
        with suppress(InputError):
            site = modelled(data, instant_of(cut_s), options).standing
            if site is None or support.why_nothing(site.split):
                continue
            if not (planning := Planning(site)).why_not_all_year():
                trials.append((planning.metered_peak(), float(np.nanmax(came_mw))))
                trials.append((planning.minimum_net_load(), float(np.nanmin(came_mw))))
    return trials

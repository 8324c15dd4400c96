"""Split one site's history: choose its terms and its rows, and fit."""

from dataclasses import dataclass

import numpy as np

from loadprism.convex.fit import Fit, fit_terms, known_rows
from loadprism.convex.models import terms_for
from loadprism.convex.options import ModelOptions
from loadprism.network.arrays import Floats
from loadprism.prepare.flags import Flag, Flags
from loadprism.prepare.history import History


@dataclass(frozen=True)
class Split:
    """A site's fit, and what was done to its readings on the way."""

    history: History
    observed_mw: Floats
    """Import positive, also at an unsigned meter."""
    flags: Flags
    fit: Fit | None
    """None if no reading is usable."""
    notes: tuple[str, ...] = ()


def split_history(history: History, options: ModelOptions) -> Split:
    conditions = history.conditions
    terms = terms_for(conditions, history.usable, options)
    flags = history.flags.copy()
    flags[history.usable & ~known_rows(conditions, terms)] = Flag.NO_WEATHER
    if not terms or not (flags == Flag.OK).any():
        return Split(history, history.observed_mw, flags, None)
    power_mw = np.where(flags == Flag.OK, history.observed_mw, np.nan)
    return Split(history, history.observed_mw, flags, fit_terms(conditions, power_mw, terms))

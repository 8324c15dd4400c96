"""Why a reading is not used."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.series import spans_of, within

type Flags = NDArray[np.uint8]


class Flag(IntEnum):
    """Tables show a flag as its name in lower case."""

    OK = 0
    MISSING = 1
    FALSE_ZERO = 2
    STUCK = 3
    SENTINEL = 4
    SPIKE = 5
    STRAIGHT_LINE = 6
    CONFLICT = 7
    COMMISSIONING = 8
    EXCLUDED = 9
    NO_WEATHER = 10
    TRANSFER = 11
    GENERATOR_MISSING = 12
    COPIED = 13
    STRAY = 14
    METER_CHANGE = 15


NORMAL_RUNNING = (Flag.OK, Flag.NO_WEATHER, Flag.GENERATOR_MISSING)
_NO_FAULT_OF_THE_METER = (*NORMAL_RUNNING, Flag.TRANSFER)
_LONE_REACH = 1.5  # about what a transformer carries in an emergency, over its usual peak


class Finding(NamedTuple):
    """A fault of a long stretch of a site's input."""

    code: str
    """As in a forecast's `warning`."""
    text: str
    """The cause and the remedy."""


def really_flowed(flags: Flags, power_mw: Floats) -> Mask:
    """The readings that a peak or a chart must show, though a fit may have left them out.

    A trip or a switch makes a spike as well as a fault does. Only one or two readings far beyond
    all others are more likely the meter's.
    """
    flowed = np.isin(flags, _NO_FAULT_OF_THE_METER)
    starts, stops = spans_of(flags == Flag.SPIKE)
    lone = within(starts[stops - starts <= 2], stops[stops - starts <= 2], len(flags))
    flowed |= (flags == Flag.SPIKE) & ~lone
    size_mw = np.abs(power_mw)
    return np.asarray(flowed | (lone & (size_mw <= _LONE_REACH * size_mw[flowed].max(initial=0))))


def flag_names(flags: Flags) -> pd.Categorical[str]:
    """Flags as the text of a `flag` column."""
    return pd.Categorical.from_codes(flags, pd.Index([flag.name.lower() for flag in Flag]))


def flags_named(names: pd.Series[str]) -> Flags:
    """The text of a `flag` column as flags. Empty is ok; a reason of the user's own excludes."""
    codes, texts = pd.factorize(names)
    words = [str(text).strip().upper() or "OK" for text in texts]
    flags = [Flag.__members__.get(word, Flag.EXCLUDED) for word in words]
    return np.array([*flags, Flag.OK], np.uint8)[codes]

"""Why a reading is not used."""

from enum import IntEnum
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Flags: TypeAlias = NDArray[np.uint8]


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


def flag_names(flags: Flags) -> "pd.Categorical[str]":
    """Flags as the text of a `flag` column."""
    return pd.Categorical.from_codes(flags, pd.Index([flag.name.lower() for flag in Flag]))


def flags_named(names: "pd.Series[str]") -> Flags:
    """The text of a `flag` column as flags. Empty is ok; a reason of the user's own excludes."""
    codes, texts = pd.factorize(names)
    words = [str(text).strip().upper() or "OK" for text in texts]
    flags = [Flag.__members__.get(word, Flag.EXCLUDED) for word in words]
    return np.array([*flags, Flag.OK], np.uint8)[codes]

"""Winter and summer, in either hemisphere."""

import numpy as np

from loadprism.network.arrays import Ints, Mask

MIDWINTER = (12, 1, 2)
WINTER = (11, 12, 1, 2, 3)
SUMMER = (5, 6, 7, 8)


def in_season(month: Ints, season: tuple[int, ...], latitude: float) -> Mask:
    """Which months, counted from January 1970, lie in a season named by its northern months."""
    return np.isin((month + 6 * (latitude < 0)) % 12 + 1, season)

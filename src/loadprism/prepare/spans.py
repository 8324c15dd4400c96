"""The periods that rows of the user's `exclusions` and `overrides` tables speak of."""

import numpy as np
import pandas as pd

from loadprism.network.arrays import Ints, Mask
from loadprism.network.grid import Grid, epoch_seconds
from loadprism.prepare.series import within


def rows_on(spans: pd.DataFrame, grid: Grid) -> tuple[Ints, Ints]:
    """The first period that each span touches, and the one after its last. NaT is no bound."""
    start_s, end_s = (
        np.where(spans[edge].isna(), bound_s, epoch_seconds(spans[edge])) - grid.start_s
        for edge, bound_s in (("start", grid.start_s), ("end", grid.end_s))
    )
    return start_s // grid.step_s, -(-end_s // grid.step_s)


def touched(spans: pd.DataFrame | None, grid: Grid) -> Mask:
    return np.zeros(grid.size, bool) if spans is None else within(*rows_on(spans, grid), grid.size)


def overridden(overrides: pd.DataFrame | None, grid: Grid, *verdicts: str) -> Mask:
    """The periods on which the user gave one of these verdicts."""
    return touched(
        None if overrides is None else overrides[overrides["verdict"].isin(verdicts)], grid
    )

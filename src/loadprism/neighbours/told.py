"""A site's history and fit, put together with what its neighbours tell of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from loadprism.convex.options import ModelOptions
from loadprism.convex.pooling import Pool
from loadprism.convex.split import Split, split_history
from loadprism.convex.transfers import SeenByNeighbours
from loadprism.neighbours.clearness import under_sky
from loadprism.neighbours.expected import expected
from loadprism.neighbours.survey import LARGE_STEP, FromNeighbours
from loadprism.network.arrays import Floats
from loadprism.prepare.flags import NORMAL_RUNNING, Flag
from loadprism.prepare.history import History

_FOLLOWS = 0.4
"""The share of its anomalies that the neighbours must explain. Nine in ten of `ausgrid` pass."""


def split_with(
    history: History,
    told: FromNeighbours | None,
    options: ModelOptions,
    pool: Pool | None = None,
    register: pd.DataFrame | None = None,
) -> Split:
    """`told` is on the history's grid, which is `with_neighbours`."""
    if told is None or options.model != "default":
        return split_history(history, options, pool, register)
    return split_history(history, options, pool, register, _seen_by_neighbours(history, told))


def with_neighbours(history: History, told: FromNeighbours | None) -> History:
    """Under the meters' sky, and with no flag on a leap that the neighbours made too."""
    if told is None:
        return history
    flags = np.where(
        told.all_spiked & (history.flags == Flag.SPIKE), np.uint8(Flag.OK), history.flags
    )
    if told.clearness is None or history.spoilt_by:
        return replace(history, flags=flags)
    note = "The sky was read from the meters of nearby sites with solar."
    conditions = under_sky(history.conditions, told.clearness)
    return replace(history, flags=flags, conditions=conditions, notes=(*history.notes, note))


def _seen_by_neighbours(history: History, told: FromNeighbours) -> SeenByNeighbours | None:
    if told.transfers is None or history.spoilt_by:
        return None
    return SeenByNeighbours(
        told.transfers, history.usable_mw - told.lent.power_mw, told.explained > _FOLLOWS
    )


def normal_running(
    split: Split, models_mw: Sequence[Floats], told: FromNeighbours | None
) -> dict[str, Floats]:
    """The columns `normal_mw`, `normal_low_mw` and `normal_high_mw`."""
    history, is_read = split.history, np.isin(split.flags, NORMAL_RUNNING)
    # After a lasting transfer, the new level is the normal one.
    steps_mw = np.zeros(history.grid.size)
    least_mw = LARGE_STEP * np.abs(split.observed_mw[is_read]).sum() / max(int(is_read.sum()), 1)
    for transfer in split.transfers:
        if transfer.stop is None and abs(transfer.step_mw) > least_mw:
            steps_mw[transfer.start :] += transfer.step_mw
    power_mw = np.where(is_read, split.observed_mw - steps_mw, np.nan)
    middle_mw, error_mw = expected(
        history.conditions,
        power_mw,
        [mw - steps_mw for mw in models_mw],
        told.lent if told else None,
    )
    lowest = 0.0 if history.unsigned and not (split.observed_mw < 0).any() else -np.inf
    highest = np.inf if history.site.kind == "substation" else np.fmax.reduce(power_mw, initial=0)
    offsets_mw = {"normal_mw": np.zeros(1), "normal_low_mw": -error_mw, "normal_high_mw": error_mw}
    return {
        name: np.where(
            is_read, split.observed_mw, (middle_mw + steps_mw + offset_mw).clip(lowest, highest)
        )
        for name, offset_mw in offsets_mw.items()
    }

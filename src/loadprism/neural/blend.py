"""How much of the model goes into a forecast, and what that is worth on unseen readings."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from scipy.ndimage import uniform_filter1d

from loadprism.forecasting.protocol import HORIZON_DAYS, LEVELS, MEDIAN, PERCENTILES
from loadprism.network.arrays import Floats

_BAND_EDGES_DAYS, _BAND_MIDDLES_DAYS = (1, 7), (0.5, 3.5, 10.0)
SHARES = np.array([*product((0.0, 0.5, 1.0), np.linspace(0, 1, 11).round(1))])
"""The pairs that are tried. The first is the structural forecast."""
_SMOOTH_H, _DISPUTE_H, _USUAL_DISPUTE, _MOST_DISPUTE = 1, 3, 0.3, 3.0
"""Disputes are in half-widths of the 80% band. Set on `ausgrid` sites that no backtest scores."""
_P10, _P90 = PERCENTILES.index(10), PERCENTILES.index(90)
_CAUTION = 2.0
"""In standard errors, for one site: the usual test. A gain at many sites is likelier to last."""
_ROUNDING = 1e-5

type _Share = Annotated[float, Field(ge=0, le=1)]


class Changes(NamedTuple):
    """Two ways in which the model would move the structural median, in MW of import."""

    weather_mw: Floats
    """By what the effective weather does to the devices."""
    model_mw: Floats
    """All the way to its own forecast."""


class Blend(BaseModel):
    """The shares of each of `Changes`: on the first day, the rest of that week, and the second."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    weather: tuple[_Share, _Share, _Share] = (0, 0, 0)
    model: tuple[_Share, _Share, _Share] = (0, 0, 0)

    def at(self, lead_days: Floats) -> Floats:
        """(changes, periods)"""
        return np.array(
            [np.interp(lead_days, _BAND_MIDDLES_DAYS, s) for s in (self.weather, self.model)]
        )

    def within(self, limit: Blend) -> Blend:
        weather, model = np.minimum(
            [self.weather, self.model], [limit.weather, limit.model]
        ).tolist()
        return Blend(weather=weather, model=model)


def blended(quantiles_mw: Floats, changes: Changes, shares: Floats) -> Floats:
    """The structural quantiles of import, moved by these shares of each change.

    The model moves a forecast by less than its band, however far it differs. Where the two
    dispute more than usual, the band widens; where less, it narrows.
    """
    median_mw, per_hour = quantiles_mw[:, [MEDIAN]], len(quantiles_mw) // HORIZON_DAYS // 24
    half_mw = (quantiles_mw[:, _P90] - quantiles_mw[:, _P10]) / 2 + 1e-12
    apart_mw, dispute_mw = (
        uniform_filter1d(mw, 2 * hours * per_hour + 1)
        for mw, hours in ((changes.model_mw, _SMOOTH_H), (np.abs(changes.model_mw), _DISPUTE_H))
    )
    shift_mw = shares[0] * changes.weather_mw + shares[1] * half_mw * np.tanh(apart_mw / half_mw)
    stretch = 1 + shares[1] * (np.minimum(dispute_mw / half_mw, _MOST_DISPUTE) - _USUAL_DISPUTE)
    return np.asarray(median_mw + shift_mw[:, None] + (quantiles_mw - median_mw) * stretch[:, None])


def scores_by_share(actual_mw: Floats, quantiles_mw: Floats, changes: Changes) -> Floats:
    """(bands, `SHARES` and then the model alone): one forecast's summed score."""
    alone_mw = quantiles_mw + changes.model_mw[:, None]
    miss = actual_mw[:, None] - np.array(
        [*(blended(quantiles_mw, changes, s) for s in SHARES), alone_mw]
    )
    pinball = np.nan_to_num(2 * np.maximum(LEVELS * miss, (LEVELS - 1) * miss).mean(axis=2))
    lead_days = np.linspace(0, HORIZON_DAYS, len(actual_mw), endpoint=False)
    return np.asarray(
        np.eye(len(_BAND_MIDDLES_DAYS))[np.digitize(lead_days, _BAND_EDGES_DAYS)].T @ pinball.T
    )


def best_shares(weeks: Sequence[Floats], sites: int) -> list[int]:
    """For each band, the best of `SHARES`, from the summed scores of each week's origins.

    A share must lower the score by more than `_CAUTION` standard errors, over the root of the
    number of sites. Errors persist for days and across sites, so they are counted in weeks.
    """
    # A gain at one site in one season need not last: on `nyc` it became a loss of 4%.
    if not weeks or sites < 2:
        return [0] * len(_BAND_MIDDLES_DAYS)
    scores = np.array(weeks)[..., : len(SHARES)]
    change = scores - scores[..., :1] * (1 - _ROUNDING * SHARES.sum(axis=1))
    error = change.std(axis=0) * np.sqrt(len(weeks)) if len(weeks) > 1 else np.abs(change[0])
    return list((change.sum(axis=0) + _CAUTION / np.sqrt(sites) * error).argmin(axis=1))


def blend_of(chosen: Sequence[int]) -> Blend:
    weather, model = SHARES[list(chosen)].T.tolist()
    return Blend(weather=weather, model=model)


def relative_scores(scores: Floats, blend: Blend) -> dict[str, float]:
    """From summed `scores_by_share`, as shares of the structural forecaster's. They can pass 1."""
    wanted = np.transpose([blend.weather, blend.model])
    chosen = np.abs(wanted[:, None] - SHARES).sum(axis=2).argmin(axis=1)
    totals = {"relative_score": scores[np.arange(len(chosen)), chosen], "alone": scores[:, -1]}
    return {name: float(total.sum() / scores[:, 0].sum()) for name, total in totals.items()}

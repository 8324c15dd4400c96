"""How good the decisions were that forecasts led to: chances of passing a limit, and energy bought.

Each listed window buys its `energy_mwh`. Energy over the limit that no window bought is missed.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from loadprism.forecasting.breaches import EDGE_CHANCE, breaches_of
from loadprism.forecasting.limits import chances_of_passing
from loadprism.forecasting.scores import REFERENCE
from loadprism.forecasting.trajectories import Joint, Sampled
from loadprism.network.arrays import Floats
from loadprism.network.ratings import DIRECTIONS

EVENTS = ("period", "window")
_EDGES = np.array([0, EDGE_CHANCE, 0.1, 0.3, 0.5, 0.7, 0.9, 1])
_ENERGIES = ("needed_mwh", "missed_mwh", "overbought_mwh")
_SUMS = ("forecasts", "periods", "periods_over", "brier", *_ENERGIES)
_BINNED = ("count", "stated", "happened")
_BINS = pd.MultiIndex.from_product([EVENTS, _EDGES[:-1]], names=["event", "chance_from"])
_KEYS = ["method", "scenario"]


def decision_tally(forecast: Joint | Sampled, limits_mw: Floats, import_mw: Floats) -> Floats:
    """One forecast's `_SUMS`, and then `_BINNED` for each of `_BINS`."""
    signs = np.array([*DIRECTIONS.values()])[:, None]
    over_mwh = np.fmax(signs * import_mw - limits_mw, 0) / forecast.grid.per_hour
    scored = ~np.isnan(import_mw) & ~np.isnan(limits_mw).all(axis=0)
    chance = chances_of_passing(forecast.quantiles_mw, limits_mw).sum(axis=0).clip(max=1)[scored]
    passed, windows = over_mwh.any(axis=0)[scored], []
    for breach in breaches_of(forecast, limits_mw):
        periods = slice(breach.start, breach.stop)
        inside_mwh = over_mwh[[*DIRECTIONS].index(breach.direction), periods]
        if scored[periods].all():
            windows.append((breach.probability, inside_mwh.sum(), breach.energy_mwh))
        else:  # what happened in it is not known
            inside_mwh[:] = 0
    stated, needed_mwh, bought_mwh = np.reshape(windows, (-1, 3)).T
    met_mwh = np.minimum(needed_mwh, bought_mwh).sum()
    energies = over_mwh.sum(), over_mwh.sum() - met_mwh, bought_mwh.sum() - met_mwh
    sums = scored.any(), scored.sum(), passed.sum(), ((chance - passed) ** 2).sum(), *energies
    return np.concatenate([sums, _binned(chance, passed), _binned(stated, needed_mwh > 0)])


def _binned(stated: Floats, happened: np.ndarray) -> Floats:
    bins = np.digitize(stated, _EDGES[1:-1])
    return np.ravel([np.bincount(bins, w, len(_EDGES) - 1) for w in (None, stated, happened)], "F")


def decision_table(site: str, tallies: Mapping[tuple[str, str], Floats]) -> pd.DataFrame:
    """A site's summed tallies, by method and scenario."""
    table = pd.DataFrame([*tallies.values()], pd.MultiIndex.from_tuples(tallies, names=_KEYS))
    return table.rename(columns=str).reset_index().assign(site=site)


def decisions_of(tallies: pd.DataFrame, together: str) -> pd.DataFrame:
    """By method, scenario and site, and for them all under the name `together`."""
    sums = tallies.set_index([*_KEYS, "site"]).iloc[:, : len(_SUMS)].set_axis(_SUMS, axis=1)
    total = (
        sums.groupby(_KEYS, sort=False).sum().assign(site=together).set_index("site", append=True)
    )
    table = pd.concat([total, sums]).query("periods > 0").reset_index()
    table["brier"] /= table["periods"]
    table[[*_ENERGIES]] = table[[*_ENERGIES]].div(table["forecasts"], axis=0)
    is_reference = (table["method"] == REFERENCE[0]) & (table["scenario"] == REFERENCE[1])
    reference = table["site"].map(table[is_reference].set_index("site")["brier"])
    skill = 1 - table["brier"] / reference.where(reference > 0)
    table.insert(len(table.columns) - len(_ENERGIES), "brier_skill", skill)
    return table.astype(dict.fromkeys(_SUMS[:3], int))


def reliability_of(tallies: pd.DataFrame) -> pd.DataFrame:
    """In each range of stated chances: their mean, and how often the limit was passed."""
    sums = tallies.drop(columns="site").groupby(_KEYS, sort=False).sum().iloc[:, len(_SUMS) :]
    by_key = {
        key: pd.DataFrame(row.to_numpy().reshape(-1, len(_BINNED)), _BINS, [*_BINNED])
        for key, row in sums.iterrows()
    }
    table = pd.concat(by_key, names=_KEYS).query("count > 0").reset_index()
    table[[*_BINNED[1:]]] = table[[*_BINNED[1:]]].div(table["count"], axis=0)
    return table.astype({"count": int})

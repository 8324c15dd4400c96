"""How good forecasts were. Errors are in points: hundredths of a site's effective capacity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from loadprism.convex.fit import effective_capacity_mw
from loadprism.forecasting.protocol import HORIZON_DAYS, LEVELS, QUANTILES
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, Grid, epoch_seconds
from loadprism.network.network import SiteData

ALL_SITES, ALL_GROUPS = "all sites", "all groups"
REFERENCE = ("analogue", "fresh")
"""The method and scenario that skill is measured against."""
LEAD_BANDS = {
    "day_1": (1, 1),
    "days_2_7": (2, 7),
    "days_8_14": (8, 14),
    "all": (1, HORIZON_DAYS),
}
BELOW = tuple(f"below_{name}" for name in QUANTILES)
MEASURES = ("score", "mae", "bias", "coverage", "width", *BELOW)
_BLOCK_S = 28 * DAY_S
"""Origins this close share their errors, at one site or across sites, so they resample together."""
_RESAMPLES = 1000
_LEAST_BLOCKS = 4
_P5, _P50, _P95 = (QUANTILES.index(name) for name in ("p5", "p50", "p95"))


@dataclass(frozen=True)
class Outcomes:
    """What a site's meter read, faults and all, but for exact zeros at a substation."""

    seconds: Ints
    power_mw: Floats
    point_mw: float

    def on(self, horizon: Grid) -> Floats:
        rows = slice(*np.searchsorted(self.seconds, [horizon.start_s, horizon.end_s]))
        return horizon.place(self.seconds[rows], self.power_mw[rows])

    def tally(self, horizon: Grid, quantiles_mw: Floats) -> Floats:
        """For each day of one forecast: the number of readings, and the sum of each measure."""
        actual_mw = self.on(horizon)
        miss = (actual_mw[:, None] - quantiles_mw) / self.point_mw
        by_period = np.column_stack(
            [
                np.ones(horizon.size),
                2 * np.maximum(LEVELS * miss, (LEVELS - 1) * miss).mean(axis=1),
                np.abs(miss[:, _P50]),
                -miss[:, _P50],
                (miss[:, _P5] >= 0) & (miss[:, _P95] <= 0),
                miss[:, _P5] - miss[:, _P95],
                # A tie, such as a solar farm's night, is no evidence against any level.
                np.where(miss == 0, LEVELS, miss < 0),
            ]
        )
        by_period[np.isnan(actual_mw)] = 0
        return np.asarray(by_period.reshape(HORIZON_DAYS, horizon.per_day, -1).sum(axis=1))


def outcomes_of(data: SiteData, until: pd.Timestamp | None = None) -> Outcomes:
    power = data.power if until is None else data.power[data.power["period_start"] < until]
    power_mw = power["power_mw" if "power_mw" in power else "power_mva"].to_numpy(np.float64)
    point_mw = effective_capacity_mw(power_mw) / 100
    if data.site.kind == "substation":
        power_mw = np.where(power_mw == 0, np.nan, power_mw)
    return Outcomes(epoch_seconds(power["period_start"]), power_mw, point_mw)


def tally_table(site: str, tallies: dict[tuple[str, str, int], Floats]) -> pd.DataFrame:
    """A site's tallies, by method, scenario and origin, summed into blocks of origins."""
    keys = [
        (*key[:2], key[2] // _BLOCK_S, day + 1) for key in tallies for day in range(HORIZON_DAYS)
    ]
    index = pd.MultiIndex.from_tuples(keys, names=["method", "scenario", "block", "lead_day"])
    table = pd.DataFrame(np.vstack(list(tallies.values())), index, ["periods", *MEASURES])
    return table.groupby(level=index.names, sort=False).sum().reset_index().assign(site=site)


def mean_scores(tallies: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each measure's mean at each site, and over `ALL_SITES` with equal weight for each."""
    sums = tallies.groupby([*by, "site"], sort=False)[["periods", *MEASURES]].sum()
    sums = sums[sums["periods"] > 0]
    sites = sums.div(sums["periods"], axis=0).assign(periods=sums["periods"].astype(int))
    together = sites.groupby(by, sort=False).agg(dict.fromkeys(sites, "mean") | {"periods": "sum"})
    network = together.assign(site=ALL_SITES).set_index("site", append=True)
    return pd.concat([network, sites]).reset_index()


def scores_of(tallies: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Scores by method, scenario, site and band of leads, with skill and its 90% interval."""
    bands = []
    for lead, days in LEAD_BANDS.items():
        within = tallies[tallies["lead_day"].between(*days)]
        if within["periods"].any():
            scores = mean_scores(within, ["method", "scenario"]).merge(_skill(within, seed))
            bands.append(scores.assign(lead=lead))
    keys = ["method", "scenario", "site", "lead"]
    table = pd.concat(bands).sort_index(kind="stable", ignore_index=True)
    return table[[*keys, "periods", *MEASURES[:5], "skill", "skill_low", "skill_high", *BELOW]]


def _skill(tallies: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One minus the score's ratio to the reference's, with blocks of origins resampled."""
    keys = ["method", "scenario", "site", "block"]
    sums = tallies.groupby(keys, as_index=False)[["score", "periods"]].sum()
    reference = sums[(sums["method"] == REFERENCE[0]) & (sums["scenario"] == REFERENCE[1])]
    paired = sums.merge(reference, on=keys[2:], suffixes=("", "_reference")).query("periods > 0")
    tables = []
    for (method, scenario), rows in paired.groupby(keys[:2]):
        site, names = pd.factorize(rows["site"])
        block, blocks = pd.factorize(rows["block"])
        cube = np.zeros((4, len(names), len(blocks)))
        cube[:, site, block] = rows[["score", "score_reference", "periods", "periods_reference"]].T
        shares = np.full(len(blocks), 1 / len(blocks))
        counts = np.random.default_rng(seed).multinomial(len(blocks), shares, _RESAMPLES)
        totals = cube @ np.vstack([np.ones(len(blocks)), counts]).T
        with np.errstate(invalid="ignore", divide="ignore"):  # a resample may miss a site
            sites = totals[:2] / totals[2:]
            ours, theirs = np.hstack([np.nansum(sites, axis=1, keepdims=True), sites])
            skill = pd.DataFrame(1 - ours / theirs, [ALL_SITES, *names])
        enough = np.append(len(blocks), np.bincount(site)) >= _LEAST_BLOCKS
        bounds = skill.iloc[:, 1:].quantile([0.05, 0.95], axis=1).to_numpy()
        low, high = np.where(enough, bounds, np.nan)
        table = pd.DataFrame({"skill": skill[0], "skill_low": low, "skill_high": high})
        tables.append(table.assign(method=str(method), scenario=str(scenario)))
    return pd.concat(tables).reset_index(names="site")

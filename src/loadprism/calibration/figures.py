"""Every number of a study in one long table, which predictions query and reports print."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from loadprism.calibration.coverage import coverage_of
from loadprism.calibration.scores import CELL
from loadprism.devices import deciding_families, families, family_of

LABELS = [*CELL, "quantity", "fleet", "site", "cut"]
COVERAGE_FIGURES = {
    "coverage": "share of intervals that hold the truth",
    "noise_free_coverage": "share that hold the noise-free fit's value",
    "relative_width": "median width over the truth",
    "width_points": "median width",
    "bias_points": "median of estimate less truth",
    "relative_error": "the same, over the truth",
    "relative_rmse": "root mean square of that",
}
FIGURES = COVERAGE_FIGURES | {
    "width_over_I1": "median width over I1's",
    "width_over_I2": "I1's median width over I2's",
    "width_over_full": "median width over G-full's",
    "coverage_less_full": "I1's coverage less G-full's",
    "error_less_full": "median relative error less G-full's",
    "width_over_real_noise": "I1's width with independent noise over its width with real noise",
    "width_ratio_less_root_r": "G-0's I1 width over G-full's on T-0, less the square root of r",
    "tau": "I1's variance over the sandwich variance",
    "effective_sample_share": "rho over tau: the effective sample size as a share of the rows",
    "effective_sample_size": "that share of the rows",
    "on_bound": "share of fits with an active bound in the family's term",
    "fleet_coverage": "coverage of the truth with real noise, by kind of fleet",
    "fleet_relative_error": "median relative error, by kind of fleet",
    "r": "variance in the arm over variance in G-full; `-30` compares at drift step 30",
    "r_harmonics_over_drift": "r without the harmonics over r without the drift",
    "rho": "the share of a quantity's column that the other columns leave",
    "spectral_share": "share of what they leave that has periods under 10 days",
    "penalty_bias": "median analytic bias from the penalties, in points",
    "penalty_bias_drift": "the part from the drift's roughness",
    "penalty_bias_ridge": "the part from the ridge",
    "penalty_bias_size": "median absolute penalty bias",
    "penalty_bias_positive": "share of draws in which it is positive",
    "penalty_bias_over_width": "its size over I1's width",
    "noise_only_error": "mean fit to real noise alone, over the truth",
    "noise_only_on_bound": "share of those fits on a bound",
    "noise_sd": "the noise's standard deviation, in points",
    "autocorrelation_period": "its autocorrelation at one period",
    "autocorrelation_day": "at one day",
    "autocorrelation_week": "at one week",
    "real_width_over_I2": "real fits: the median of the interval's width over I2's",
    "real_low": "real fits: the interval's low end, in points",
    "register_gap": "real fits: capacity over the register's, less 1",
}
_MEANS = ["penalty_bias_positive", "noise_only_error", "noise_only_on_bound"]


def figures_of(
    scores: pd.DataFrame, coverage: pd.DataFrame, measures: pd.DataFrame, real: pd.DataFrame
) -> pd.DataFrame:
    """`figure`, the `LABELS` (empty where one does not apply) and `value`."""
    truth = coverage[coverage["target"] == "truth"].set_index(CELL)
    noise_free = coverage[coverage["target"] == "noise_free"].set_index(CELL)["coverage"]
    cells = truth.assign(noise_free_coverage=noise_free)
    sites = across_sites(measures)
    series = [
        *((name, cells[name]) for name in COVERAGE_FIGURES),
        *_comparisons(cells),
        *_with_design(scores[scores["interval"] == "I1"], cells, sites),
        *_by_fleet(scores),
        *_of_real_fits(real),
    ]
    tables = [values.rename("value").reset_index().assign(figure=name) for name, values in series]
    table = pd.concat([*tables, sites], ignore_index=True).reindex(
        columns=["figure", *LABELS, "value"]
    )
    table = table[table["figure"].isin(FIGURES) & table["value"].abs().lt(np.inf)]
    return table.astype(dict.fromkeys(LABELS, "str")).fillna("").reset_index(drop=True)


def across_sites(measures: pd.DataFrame) -> pd.DataFrame:
    """The sites' median of each measure; for shares of draws and mean errors, their mean."""
    names = {q: family.name for q in measures["quantity"].unique() if (family := family_of(q))}
    table = measures.assign(family=measures["quantity"].map(names).fillna(""))
    table = table[(table["quantity"] == "") | table["family"].isin(deciding_families())]
    values = table.groupby(["figure", "arm", "noise", "family", "quantity"], sort=False)["value"]
    median = values.median()
    is_mean = median.index.get_level_values("figure").isin(_MEANS)
    return median.mask(is_mean, values.mean()).reset_index()


_Named = Iterator[tuple[str, "pd.Series[float]"]]


def _at(values: pd.Series[float], **labels: str) -> pd.Series[float]:
    """The values that have these labels."""
    keep = [values.index.get_level_values(level) == label for level, label in labels.items()]
    return values.iloc[np.flatnonzero(np.all(keep, axis=0))]


def _baseline(values: pd.Series[float], level: str, label: str) -> pd.Series[float]:
    """For each value, the one that differs only in having this label; NaN for that one itself."""
    labels = values.index.to_frame()
    other = values.reindex(pd.MultiIndex.from_frame(labels.assign(**{level: label})))
    return other.set_axis(values.index).where(labels[level] != label)


def _comparisons(cells: pd.DataFrame) -> _Named:
    width = cells["width_points"]
    yield "width_over_I1", width / _baseline(width, "interval", "I1")
    yield "width_over_I2", _at(width / _baseline(width, "interval", "I2"), interval="I1")
    yield "width_over_full", width / _baseline(width, "arm", "G-full")
    yield "width_over_real_noise", _at(width / _baseline(width, "noise", "real"), interval="I1")
    for name, column in (("coverage_less_full", "coverage"), ("error_less_full", "relative_error")):
        values = _at(cells[column], interval="I1")
        yield name, values - _baseline(values, "arm", "G-full")


def _with_design(bootstrap: pd.DataFrame, cells: pd.DataFrame, sites: pd.DataFrame) -> _Named:
    """Figures that set the draws against what the design alone implies."""
    fits = bootstrap.groupby(["arm", "truth", "noise", "family"])
    tau = fits["tau"].median()
    yield "tau", tau
    yield "on_bound", fits["on_bound"].mean()

    by_family = sites.groupby(["figure", "arm", "family"])["value"].median()

    def like(values: pd.Series[float], figure: str) -> pd.Series[float]:
        labels = values.index.to_frame().assign(figure=figure)[["figure", "arm", "family"]]
        return by_family.reindex(pd.MultiIndex.from_frame(labels)).set_axis(values.index)

    share = like(tau, "rho") / tau
    yield "effective_sample_share", share
    yield "effective_sample_size", share * sites.loc[sites["figure"] == "rows", "value"].item()
    width = _at(cells["width_points"], interval="I1")
    yield "penalty_bias_over_width", _at(like(width, "penalty_bias_size") / width, truth="T-HD")
    gap = width / _baseline(width, "arm", "G-full") - like(width, "r") ** 0.5
    yield "width_ratio_less_root_r", _at(gap, arm="G-0", truth="T-0")
    r = sites[sites["figure"] == "r"].pivot(index=["family", "quantity"], columns="arm")["value"]
    yield "r_harmonics_over_drift", r["G-D"] / r["G-H"]


def _by_fleet(scores: pd.DataFrame) -> _Named:
    of_fleets = [name for name, family in families().items() if family.truth == "T-fleet"]
    solar = scores.query("truth == 'T-fleet' and noise == 'real' and interval == 'card'")
    solar = solar[solar["family"].isin(of_fleets)]
    if len(solar):
        by = [*CELL, "fleet"]
        table = coverage_of(solar, 0, by).query("target == 'truth'").set_index(by)
        yield "fleet_coverage", table["coverage"]
        yield "fleet_relative_error", table["relative_error"]


def _of_real_fits(real: pd.DataFrame) -> _Named:
    latest = real[~real["replicate"]]
    labels = ["arm", "interval", "family"]
    yield "real_width_over_I2", latest.groupby(labels)["width_over_I2"].median()
    yield "real_low", latest.set_index([*labels, "quantity", "site"])["low"]
    fits = real.set_index(["arm", "family", "site", "cut"])
    yield "register_gap", fits["estimate"] / fits["register"] - 1

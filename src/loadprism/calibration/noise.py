"""Noise for synthetic substations: whole months of real residuals, or independent draws."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loadprism.convex.fit import Fit
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.errors import InputError
from loadprism.prepare.calendar import Calendar

_HALF_HOURS = 48
_SLOTS = 31 * _HALF_HOURS
_LEAST_COMPLETE = 0.25


@dataclass(frozen=True)
class Donor:
    """One site's residuals in points, by month, day of the month and half-hour."""

    site: str
    months: Ints
    residuals: NDArray[np.float32]
    """(months, slots); zero where there was no reading."""


def donor_of(fit: Fit) -> Donor:
    """The months of a fit's residuals that are complete enough to lend."""
    calendar, rows = fit.conditions.calendar, fit.design.rows
    months = fit.design.months
    month, slot = np.searchsorted(months, calendar.month[rows]), _slot(calendar)[rows]
    residuals = np.zeros((len(months), _SLOTS), np.float32)
    for half in range(_HALF_HOURS // fit.conditions.grid.per_day):
        residuals[month, (slot + half) % _SLOTS] = fit.residual[rows]
    complete = (residuals != 0).mean(axis=1) >= _LEAST_COMPLETE
    return Donor(fit.conditions.site.name, months[complete], residuals[complete])


def lenders(site: str, donors: Sequence[Donor]) -> list[Donor]:
    """The other sites with months to lend; a lone site borrows from itself."""
    able = [donor for donor in donors if len(donor.months) > 1]
    if not able:
        raise InputError(
            f"No site has two months that are {_LEAST_COMPLETE:.0%} complete, so there is no real "
            "noise to test intervals with. Give a fuller history."
        )
    return [donor for donor in able if donor.site != site] or able


def real_noise(fit: Fit, donors: Sequence[Donor], draws: int, rng: np.random.Generator) -> Floats:
    """(periods, draws): each month is a donor's, with a random sign.

    It is the same calendar month of another year or, where the donors have none, the nearest.
    Never the very same month, whose weather would tie the noise to the model's columns.
    """
    calendar = fit.conditions.calendar
    lending = lenders(fit.conditions.site.name, donors)
    months = np.concatenate([donor.months for donor in lending])
    residuals = np.concatenate([donor.residuals for donor in lending])
    slot, noise = _slot(calendar), np.zeros((len(calendar.month), draws))
    for month in fit.design.months:
        apart = np.where(months == month, 12, np.abs((months - month + 6) % 12 - 6))
        chosen = rng.choice(np.flatnonzero(apart == apart.min()), draws)
        signed = residuals[chosen].T * rng.choice([-1.0, 1.0], draws)
        inside = calendar.month == month
        noise[inside] = signed[slot[inside]]
    return noise


def independent_noise(like: Floats, rows: Mask, rng: np.random.Generator) -> Floats:
    """Gaussian noise with the standard deviation that `like` has on `rows`, and no memory."""
    variance = np.einsum("ij,ij->i", like, like)[rows].mean() / like.shape[1]
    return rng.normal(0, np.sqrt(variance), like.shape)


def autocorrelation(noise: Floats, lag: int) -> float:
    """Over all draws, of noise whose mean is zero."""
    return float(np.vdot(noise[lag:], noise[:-lag]) / np.vdot(noise, noise))


def _slot(calendar: Calendar) -> Ints:
    first_day = calendar.month.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    return (calendar.day - first_day) * _HALF_HOURS + calendar.minute // 30

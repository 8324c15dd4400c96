"""Training examples: forecasts from past origins, whose fits had not seen what followed."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from loadprism.forecasting.outages import Outage
from loadprism.forecasting.protocol import HORIZON_DAYS, MEDIAN, AsOfView
from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import ForecastDetails, Structural
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.errors import InputError, NoReadingsError
from loadprism.network.grid import DAY_S, HOUR_S, epoch_seconds
from loadprism.network.network import SiteData
from loadprism.neural.dropout import draw_gaps, draw_outage, with_hindsight
from loadprism.neural.rows import Rows, import_positive, joined, rows_of, unit_mw_of

SETTLED_S = (HORIZON_DAYS + 1) * DAY_S
"""An example depends on nothing later than this after its origin."""
_LEAST_HISTORY_DAYS = 42
_SPACING_S = 12 * HOUR_S
_HALF_LIFE_S = 500 * DAY_S
_ROWS_PER_ORIGIN = 96
_OBSERVED_SHARE = 0.25
_STALE_RUN_S = 4 * DAY_S


class Targets(NamedTuple):
    """What happened in each row, and what else training needs to know of it."""

    target: Floats
    """The reading less the structural median, in the row's unit."""
    points: Floats
    """What a unit of error in this row adds to the score, allowing for how rows were sampled."""
    origin_s: Ints
    period_s: Ints
    is_judged: Mask
    """The row's weather is of the kind that the model will be given."""

    @property
    def lead_days(self) -> Floats:
        return (self.period_s - self.origin_s) / DAY_S


class Examples(NamedTuple):
    rows: Rows
    outcomes: Targets

    def at(self, index: Ints) -> "Examples":
        return Examples(self.rows.at(index), Targets._make(f[index] for f in self.outcomes))


def gathered(parts: Sequence[Examples]) -> Examples:
    outcomes = map(np.concatenate, zip(*(part.outcomes for part in parts), strict=True))
    return Examples(joined([part.rows for part in parts]), Targets(*outcomes))


class Candidates(NamedTuple):
    """A site's possible origins, and the order in which they are taken: at random, recent first.

    Both are fixed by the seed, the name and the date, so that later data changes neither.
    """

    origins_s: Ints
    ranks: Floats


def candidates_of(data: SiteData, seed: int) -> Candidates:
    """An origin in each half-day that follows enough history, and has readings in its horizon."""
    power = data.power.dropna(subset=data.power.columns.intersection(["power_mw", "power_mva"]))
    read_s = epoch_seconds(power["period_start"])
    if not len(read_s):
        return Candidates(np.empty(0, np.int64), np.empty(0))
    first_s = max(read_s[0] + _LEAST_HISTORY_DAYS * DAY_S, 0)
    half_days = np.arange(first_s // _SPACING_S, read_s[-1] // _SPACING_S)
    draws = _rng(seed, data.site.name).random((half_days.max(initial=0) + 1, 2))[half_days]
    hours = (draws[:, 0] * _SPACING_S / HOUR_S).astype(np.int64)
    origins_s = half_days * _SPACING_S + hours * HOUR_S
    read = np.diff(np.searchsorted(read_s, [origins_s, origins_s + HORIZON_DAYS * DAY_S]), axis=0)
    ranks = np.log2(1 - draws[:, 1]) - origins_s / _HALF_LIFE_S
    return Candidates(origins_s[read[0] > 0], ranks[read[0] > 0])


def chosen_origins(sites: Mapping[str, Candidates], until_s: int, most: int) -> dict[str, Ints]:
    """The first `most` of the network's candidates that had settled by `until_s`."""
    settled = {name: site.origins_s + SETTLED_S <= until_s for name, site in sites.items()}
    ranks = np.sort(np.concatenate([[], *(sites[k].ranks[mask] for k, mask in settled.items())]))
    limit = ranks[most] if len(ranks) > most else np.inf
    return {k: sites[k].origins_s[mask & (sites[k].ranks < limit)] for k, mask in settled.items()}


@dataclass(frozen=True)
class ExampleMaker:
    """How examples are made. Each depends on this, its site and its origin alone."""

    seed: int
    outages: bool
    backtest_until_s: int | None = None
    """A backtest's last origin. A site with no run by then will be given observed weather."""

    def examples(self, data: SiteData, origins_s: Ints) -> Examples:
        """A sample of the periods after each of these sorted origins."""
        record = Record(data, int(origins_s[0]), int(origins_s[-1]) + SETTLED_S)
        structural, stands_in, made = Structural(), self._stands_in(data), []
        for origin_s in origins_s.tolist():
            rng = _rng(self.seed, data.site.name, origin_s)
            with suppress(NoReadingsError):
                later = record.known_at(origin_s + HORIZON_DAYS * DAY_S)
                known = self._view(partial(record.known_at, origin_s), later, stands_in, rng)
                details, is_judged = (
                    structural.details(known),
                    stands_in == known.runs.is_observed,
                )
                if sample := _sample(known, details, data, later, is_judged, rng):
                    made.append(sample)
        if not made:
            raise InputError(
                f"Site {data.site.name!r} has no usable readings to learn from. "
                "'loadprism check' says what is wrong with them."
            )
        return gathered(made)

    def _stands_in(self, data: SiteData) -> bool:
        return self.backtest_until_s is not None and not any(
            (epoch_seconds(cell.table["issue_time"]) <= self.backtest_until_s).any()
            for cell in data.weather_forecasts
        )

    def _view(
        self,
        view: Callable[[Outage], AsOfView],
        later: AsOfView,
        stands_in: bool,
        rng: np.random.Generator,
    ) -> AsOfView:
        """What an example knows: after an outage, and with a real, invented or perfect run."""
        weather_rng, outage_rng = rng.spawn(2)
        outage = draw_outage(view, outage_rng) if self.outages else Outage()
        known = draw_gaps(view(outage), outage_rng) if self.outages else view(outage)
        # Under observed weather, the site's own habits are not drowned by the run's errors.
        if stands_in or weather_rng.random() < _OBSERVED_SHARE:
            return with_hindsight(known, later, outage, None)
        if (known.runs.issue_s > known.origin_s - _STALE_RUN_S).any():
            return known
        return with_hindsight(known, later, outage, weather_rng)


def _sample(
    known: AsOfView,
    details: ForecastDetails,
    data: SiteData,
    later: AsOfView,
    is_judged: bool,
    rng: np.random.Generator,
) -> Examples | None:
    """Some periods of one forecast, with the usable readings that `later` has for them."""
    grid, unit_mw = known.horizon, unit_mw_of(details)
    quantiles_mw = import_positive(known, details.forecast.quantiles_mw)
    error_mw = later.history.usable_mw[-grid.size :] - quantiles_mw[:, MEDIAN]
    # Near leads have more independent errors to learn from; a solar farm's night has none.
    chance = (np.arange(grid.size) / grid.per_day + 1) ** -0.5
    chance *= ~np.isnan(error_mw) & (np.ptp(quantiles_mw, axis=1) > unit_mw)
    if not chance.any():
        return None
    count = max(round(_ROWS_PER_ORIGIN * np.mean(chance > 0)), 1)
    periods = rng.choice(grid.size, count, replace=False, p=chance / chance.sum())
    rows = rows_of(known, details, data, periods)
    return Examples(
        rows._replace(
            weather=rows.weather.astype(np.float16), readings=rows.readings.astype(np.float16)
        ),
        Targets(
            error_mw[periods] / unit_mw[periods],
            unit_mw[periods] / details.point_mw / chance[periods],
            np.full(count, known.origin_s),
            grid.seconds[periods],
            np.full(count, is_judged),
        ),
    )


def _rng(seed: int, site: str, *stream: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(site.encode()), *stream])

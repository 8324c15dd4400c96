"""What a site gives to training: rows of its history, and of forecasts from past origins."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from loadprism.convex.fit import Fit
from loadprism.convex.options import ModelOptions
from loadprism.convex.site_model import SiteModel
from loadprism.convex.split import Split
from loadprism.convex.terms.seasons import SEASONAL_TERMS
from loadprism.devices import DEVICES
from loadprism.devices.layout import Bands
from loadprism.forecasting.outages import Outage
from loadprism.forecasting.protocol import HORIZON_DAYS, AsOfView
from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import chosen_drivers
from loadprism.forecasting.structural.outlook import weather_outlook
from loadprism.neighbours.survey import FromNeighbours
from loadprism.neighbours.told import split_with, with_neighbours
from loadprism.network.arrays import Floats, Ints
from loadprism.network.errors import InputError, NoReadingsError
from loadprism.network.grid import DAY_S, HOUR_S, epoch_seconds, instant_of
from loadprism.network.network import SiteData
from loadprism.neural.dropout import draw_gaps, draw_outage, with_hindsight
from loadprism.neural.rows import UNIT_POINTS, Rows, forecast_rows, joined, past_rows
from loadprism.prepare.conditions import during
from loadprism.prepare.history import history_of
from loadprism.prepare.series import group_means

LEAST_HISTORY_DAYS = 42
_LEAST_DAYS = 14
_HALF_LIFE_DAYS = 500
_ROWS_PER_ORIGIN = 112
_STALE_RUN_S = 4 * DAY_S
_REACTIVE_POINTS = 2.0


class Targets(NamedTuple):
    """What happened in each row. Power is in the model's unit."""

    reading: np.ndarray
    """Import positive, or a magnitude."""
    level: np.ndarray
    """The slow change in demand, which the convex fit gives."""
    reactive: np.ndarray
    """Zero at a signed meter."""
    scales: np.ndarray
    """Each device's size at the time, over its latest."""
    period_s: Ints


class SiteExamples(NamedTuple):
    rows: Rows
    targets: Targets
    sizes: Mapping[str, Floats]
    """By device, (bands, shapes): the convex fit's."""
    links: np.ndarray | None
    point_mw: float


@dataclass(frozen=True)
class Views:
    """How past forecasts are posed. Each depends on this, its site and its origin alone."""

    seed: int
    outages: bool
    backtest_until_s: int | None = None
    """A backtest's last origin. A site with no run by then will be given observed weather."""

    def of(self, data: SiteData, origins_s: Ints, until_s: int) -> Iterator[AsOfView]:
        """From these sorted origins: after an outage, and with a real, invented or perfect run."""
        if not len(origins_s):
            return
        record = Record(data, int(origins_s[0]), until_s)
        stands_in = self.backtest_until_s is not None and not any(
            (epoch_seconds(cell.table["issue_time"]) <= self.backtest_until_s).any()
            for cell in data.weather_forecasts
        )
        for origin_s in origins_s.tolist():
            with suppress(NoReadingsError):
                rng = site_rng(self.seed, data.site.name, origin_s)
                view = partial(record.known_at, origin_s)
                yield self._view(
                    view, record.known_at(origin_s + HORIZON_DAYS * DAY_S), stands_in, rng
                )

    def _view(
        self,
        view: Callable[[Outage], AsOfView],
        later: AsOfView,
        stands_in: bool,
        rng: np.random.Generator,
    ) -> AsOfView:
        weather_rng, outage_rng = rng.spawn(2)
        outage = draw_outage(view, outage_rng) if self.outages else Outage()
        known = draw_gaps(view(outage), outage_rng) if self.outages else view(outage)
        if (known.runs.issue_s > known.origin_s - _STALE_RUN_S).any():
            return known
        return with_hindsight(known, later, outage, None if stands_in else weather_rng)


def origins_within(first_s: int, until_s: int, count: int, rng: np.random.Generator) -> Ints:
    """Spread evenly, a day apart at least, on whole hours, with horizons that end by `until_s`."""
    span_s = until_s - HORIZON_DAYS * DAY_S - first_s
    count = max(min(count, span_s // DAY_S), 0)
    seconds = first_s + span_s * (np.arange(count) + rng.random(count)) / max(count, 1)
    return np.unique(seconds.astype(np.int64) // HOUR_S * HOUR_S)


def examples_of(
    data: SiteData,
    told: FromNeighbours | None,
    until_s: int,
    views: Views,
    most_rows: int,
    origins: float,
) -> SiteExamples:
    """Up to `most_rows` of the history, the recent ones first, and about so many past forecasts."""
    history = history_of(replace(data, generators=()), instant_of(until_s))
    told = told and told.on(history.grid)
    split = split_with(with_neighbours(history, told), told, ModelOptions())
    grid, rng = history.grid, site_rng(views.seed, data.site.name)
    if split.fit is None or split.rows.sum() < _LEAST_DAYS * grid.per_day:
        raise InputError(
            f"Site {data.site.name!r} has under {_LEAST_DAYS} days of usable readings to learn "
            "from. 'loadprism check' says what is wrong with them."
        )
    periods = np.flatnonzero(split.rows)
    ranks = np.log2(rng.exponential(size=len(periods))) - periods / grid.per_day / _HALF_LIFE_DAYS
    periods = np.sort(periods[np.argsort(ranks)[:most_rows]])
    nearby = told.nearby if told else None
    parts = [(past_rows(history.conditions, periods, split.history.conditions, nearby), periods)]
    first_s = split.fit.layout.start_s + LEAST_HISTORY_DAYS * DAY_S
    count = min(int(origins + rng.random()), len(periods) // _ROWS_PER_ORIGIN // 2)
    for known in views.of(
        data, origins_within(first_s, min(until_s, grid.end_s), count, rng), until_s
    ):
        start = grid.period_at(known.horizon.start_s)
        read = np.flatnonzero(split.rows[start : start + known.horizon.size])
        ahead = np.sort(rng.permutation(read)[:_ROWS_PER_ORIGIN])
        if len(ahead) and known.horizon.step_s == grid.step_s:
            outlook = weather_outlook(known, chosen_drivers(known.history)[0])
            parts.append(
                (forecast_rows(known, outlook, known.history.grid.size + ahead), start + ahead)
            )
    rows, chosen = zip(*parts, strict=True)
    sizes, scales = _devices(split, split.fit)
    targets = _targets(split, split.fit, scales, np.concatenate(chosen))
    return SiteExamples(
        joined(rows), targets, sizes, nearby.links if nearby else None, split.fit.point_mw
    )


def _devices(split: Split, fit: Fit) -> tuple[dict[str, Floats], Floats]:
    """Each device's latest sizes, and (periods, devices) its size over the latest."""
    design, conditions, sizes, scales = fit.design, fit.conditions, {}, []
    parts_mw = SiteModel(split, fit).fitted_parts(fit)
    for device in DEVICES:
        count, bands = (
            len(device.shapes(during(conditions, 0, 1).drivers)),
            len(Bands()) ** device.per_band,
        )
        own, scale = np.zeros((bands, count)), np.ones(conditions.grid.size)
        if device.name in design.slices:
            own = fit.coefficients[design.slices[device.name]].reshape(-1, count)
        if device.name in design.changes_s:
            own = own.mean(axis=0, keepdims=True) + 1e-3
            span = fit.layout.passed(design.changes_s[device.name], conditions.grid)
            shape = -design.columns[device.name].values @ own[0] * fit.point_mw
            fitted, plain = (group_means(mw, span) for mw in (parts_mw[device.name], shape))
            by_span = np.nan_to_num(fitted / plain.clip(1e-12))
            latest = max(by_span[-1], by_span.max() / 10)
            own, scale = own * latest, (by_span[span] + 1e-3) / (latest + 1e-3)
        sizes[device.name] = own / UNIT_POINTS
        scales.append(scale)
    return sizes, np.column_stack(scales)


def _targets(split: Split, fit: Fit, scales: Floats, periods: Ints) -> Targets:
    grid, unsigned = split.history.grid, split.history.unsigned
    day = fit.conditions.calendar.day - fit.conditions.calendar.day[0]
    level = group_means(fit.power(*SEASONAL_TERMS), day)[day] + fit.power("steps")
    level += np.nanmean((fit.component("base") - level)[split.rows])
    columns = (
        split.history.observed_mw / fit.point_mw,
        level,
        np.full(grid.size, unsigned * _REACTIVE_POINTS),
    )
    reading, level, reactive = (
        (each[periods] / UNIT_POINTS).astype(np.float32) for each in columns
    )
    return Targets(
        reading, level, reactive, scales[periods].astype(np.float16), grid.seconds[periods]
    )


def site_rng(seed: int, site: str, *stream: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(site.encode()), *stream])

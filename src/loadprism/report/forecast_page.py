"""A forecast's breaches, outages and fans, for its page and the terminal."""

import math
from collections import Counter
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from loadprism.forecasting.breaches import Breach
from loadprism.forecasting.protocol import MEDIAN, QUANTILES
from loadprism.forecasting.rows import meaning_of
from loadprism.forecasting.trajectories import turned
from loadprism.io.writers import safe_name
from loadprism.network.arrays import Floats
from loadprism.network.grid import DAY_S, instant_of
from loadprism.network.network import Network
from loadprism.network.units import Scale
from loadprism.pipeline.forecast import Request
from loadprism.pipeline.forecast_tables import SiteForecast
from loadprism.prepare.series import padded, regridded
from loadprism.report.charts import INK, LEFT_OUT, Layer, fan_layers, limit_layers, timeline
from loadprism.report.page import about, made_now, render
from loadprism.report.parts import Cell, Drawn, Row, Table, listing, power_cell, share_cell
from loadprism.report.wording import DATE_TIME, DAY_TIME, counted

_BREACH_HEADER = ("Site", "Direction", "From", "To", "Chance", "Limit", "Excess", "Energy")
_SITE_HEADER = ("Site", "Inputs", "Import peak", "Export peak", "Limit", "Highest chance")
_LIKELY = 0.5
_CAPTION = "The bands should hold 60%, 90% and 98% of the readings. Shaded times may pass a limit."


class _Window(NamedTuple):
    is_soon: bool
    """It opens by the end of tomorrow."""
    probability: float
    row: Row


class _Line(NamedTuple):
    chance: float
    warning: str
    row: Row


class Digest:
    """Takes forecasts as they come, and keeps a line of each; `with_page`, its fan too."""

    def __init__(self, with_page: bool = False) -> None:
        self.findings: list[str] = []
        self.failures: dict[str, str] = {}
        self.with_limits, self._with_page, self._origin_s = False, with_page, 0
        self._lines, self._windows, self._articles = (
            list[_Line](),
            list[_Window](),
            dict[str, Markup](),
        )
        self._first: tuple[float, dict[str, object]] = -1, {}

    def add(self, each: SiteForecast) -> None:
        name, import_mw = each.site.name, each.forecast.quantiles_mw
        scale, site = Scale.of(np.abs(import_mw).max()), Cell(name, link=f"#site={safe_name(name)}")
        self._origin_s, self.with_limits = each.origin_s, each.with_limits
        self.findings += [f"{name}: {note}" for note in each.inputs.findings]
        windows = [_window(each, breach, site, scale) for breach in each.breaches]
        self._windows += windows
        chance = float(np.fmax.reduce(np.append(each.chance, [w.probability for w in windows])))
        limits = dict.fromkeys(
            scale.text(mw) for mw in np.fmin.reduce(each.limits_mw, 1) if mw >= 0
        )
        row: Row = (
            site._replace(note="Group" * each.is_group),
            _outage(each),
            *(_peak(scale, turned(import_mw, sign)) for sign in (1, -1)),
            Cell(" / ".join(limits), value=np.fmin.reduce(each.limits_mw, None)),
            share_cell(chance),
        )
        self._lines.append(_Line(chance, each.inputs.warning, row))
        if self._with_page:
            view: dict[str, object] = {"name": name, "fan": _fan(each, scale), "caption": _CAPTION}
            self._first = max(self._first, (np.nan_to_num(chance), view), key=lambda pair: pair[0])
            breaches = Table(_BREACH_HEADER[1:], [window.row[1:] for window in windows], labels=3)
            lede = f"14 days from {each.local_time(0):{DATE_TIME} %Z}"
            article = render(
                "forecast_site.html", **view, lede=lede, outage=row[1], breaches=breaches
            )
            self._articles[safe_name(name)] = Markup(article)

    @property
    def title(self) -> str:
        return f"14 days from {instant_of(self._origin_s):{DATE_TIME}} UTC"

    def warnings(self) -> Counter[str]:
        return Counter(line.warning for line in self._lines if line.warning)

    def sites(self, coded: bool = False) -> Table:
        """The likeliest to pass a limit first. Warnings are in words, unless they are `coded`."""
        lines = sorted(self._lines, key=lambda line: -np.nan_to_num(line.chance, nan=-1))
        rows = [(x.row[0], x.warning if coded else x.row[1], *x.row[2:]) for x in lines]
        width = len(_SITE_HEADER) - 2 * (not self.with_limits)
        return Table(_SITE_HEADER[:width], [row[:width] for row in rows], 2, self.title)

    def breaches(self, is_soon: bool) -> Table:
        """The windows that open by the end of tomorrow, or the rest; the likeliest first."""
        windows = sorted(self._windows, key=lambda window: -window.probability)
        return Table(_BREACH_HEADER, [w.row for w in windows if w.is_soon == is_soon], labels=4)

    def answer(self) -> str:
        if not self.with_limits:
            return "No site has a limit, so no breach could be looked for."
        soon, later = (self.breaches(is_soon).rows for is_soon in (True, False))
        sites = [counted(len({row[0] for row in rows}), "site") for rows in (soon, later)]
        said = f"{sites[0]} may pass a limit" if soon else "No limit is likely to be passed"
        said += " by the end of tomorrow. "
        said += f"{sites[1]} may pass one later." if later else "No later breach is likely."
        unrated = sum(math.isnan(line.chance) for line in self._lines)
        return said + f" Without a limit, {unrated:,} could not be checked." * bool(unrated)

    def page(self, network: Network, request: Request) -> str:
        breaches, sites = [*self.breaches(True).rows, *self.breaches(False).rows], self.sites()
        codes = Counter(code for x in self._lines for code in x.warning.split(";") if code)
        return render(
            "forecast.html",
            **about(network),
            normal=request.normal,
            lede=f"{self.title} · {made_now()}"
            + f" · {len(self.failures):,} failed" * bool(self.failures),
            answer=self.answer(),
            outages=[
                f"{count:,} of {counted(len(self._lines), 'site')}: {meaning_of(code)}"
                for code, count in codes.most_common(2)
            ],
            breaches=listing("breaches", "windows", _BREACH_HEADER, breaches, 4)
            if breaches
            else None,
            sizes=f"Excess and energy are the most that {request.quantile:.0%} of outcomes need.",
            first=self._first[1],
            sites=listing("sites", "sites", sites.header, sites.rows, sites.labels),
            articles=self._articles,
            failures=self.failures,
        )


def _window(each: SiteForecast, breach: Breach, site: Cell, scale: Scale) -> _Window:
    start, end = each.local_time(breach.start), each.local_time(breach.stop)
    row = (
        site,
        breach.direction.capitalize(),
        Cell(f"{start:{DAY_TIME}}", value=start.timestamp()),
        Cell(
            format(end, "%H:%M" if end.date() == start.date() else DAY_TIME), value=end.timestamp()
        ),
        share_cell(breach.probability)._replace(
            tone="bad" if breach.probability >= _LIKELY else "warn"
        ),
        power_cell(scale, breach.limit_mw),
        power_cell(scale, breach.excess_mw),
        power_cell(scale, breach.energy_mwh, unit="MWh"),
    )
    is_soon = start.date() <= each.local_time(0).date() + timedelta(days=1)
    return _Window(is_soon, breach.probability, row)


def _peak(scale: Scale, flow_mw: np.ndarray) -> Cell:
    """The median's, and that of p95."""
    median_mw, high_mw = flow_mw[:, [MEDIAN, QUANTILES.index("p95")]].max(axis=0).clip(0)
    return (
        power_cell(scale, median_mw)._replace(note=f"up to {scale.figure(high_mw)}")
        if high_mw
        else Cell("")
    )


def _outage(each: SiteForecast) -> str:
    last = instant_of(each.inputs.read_until_s).tz_convert(each.site.timezone)
    is_late = "power_" in each.inputs.warning or "all_absent" in each.inputs.warning
    return meaning_of(each.inputs.warning) + f" The last ended on {last:{DATE_TIME}}." * is_late


def _fan(each: SiteForecast, scale: Scale) -> Drawn:
    """The last week's readings, and the forecast."""
    ahead, sign, (past, recent_mw) = each.forecast.grid, each.site.meter_sign, each.inputs.recent
    grid = ahead.during(min(ahead.period_at(past.start_s), 0), ahead.size)
    import_mw, before = each.forecast.quantiles_mw, ahead.size - grid.size

    def later(values: ArrayLike) -> Floats:
        return padded(np.asarray(values, np.float64), grid.size, before)

    limits = limit_layers(each.limits_mw, import_mw[:, 0], import_mw[:, -1], sign)
    layers = [
        *fan_layers(
            {k: later(mw) for k, mw in zip(QUANTILES, turned(import_mw, sign).T, strict=True)}
        ),
        *(layer._replace(y=later(layer.y)) for layer in limits),
        Layer("line", "Meter", INK, sign * regridded(recent_mw, past, grid)),
        Layer(
            "dot",
            "Reading left out",
            LEFT_OUT,
            sign * regridded(each.inputs.left_out_mw, past, grid),
        ),
    ]
    views = {
        "All": (grid.start_s, grid.end_s),
        "Next two days": (ahead.start_s - DAY_S // 2, ahead.start_s + 2 * DAY_S),
        "Next week": (ahead.start_s - DAY_S, ahead.start_s + 7 * DAY_S),
    }
    spans = [
        (ahead.during(b.start, b.stop).start_s, ahead.during(b.start, b.stop).end_s)
        for b in each.breaches
    ]
    farthest = 3 * scale.per_mw * np.abs(import_mw).max()
    return timeline(
        grid,
        str(each.site.timezone),
        scale,
        layers,
        views,
        spans=spans,
        farthest=farthest,
        height=320,
    )

"""Fan charts of the sites nearest their limits, and one line for every site."""

import heapq
import math
from datetime import timedelta
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import pandas as pd

from loadprism.forecasting.protocol import MEDIAN, QUANTILES
from loadprism.forecasting.rows import meaning_of
from loadprism.network.grid import epoch_seconds, instant_of
from loadprism.pipeline.forecast_tables import SiteForecast
from loadprism.report.page import COLOURS, render

FORECAST_HEADER = (
    "Site",
    "Warning",
    "Import peak (high), MW",
    "Export peak (high), MW",
    "Limit, MW",
    "Highest chance",
)
BREACH_HEADER = ("Site", "Direction", "From", "To", "Limit, MW", "Chance", "Excess, MW", "MWh")
_MOST_CHARTS = 20
_NEAR_LIMIT = 0.7
_BANDS = (("p1", "p99", 0.1), ("p5", "p95", 0.16), ("p20", "p80", 0.25))


class _Brief(NamedTuple):
    """A site's forecast in brief, as text under `FORECAST_HEADER`."""

    site: str
    warning: str
    import_peak: str
    export_peak: str
    limit: str
    chance: str


class Digest:
    """Takes forecasts as they come, and keeps only those that it will draw."""

    def __init__(self) -> None:
        self.title = ""
        self.findings: list[str] = []
        self.failures: dict[str, str] = {}
        self.with_limits, self.windows = False, 0
        self._soon: list[tuple[float, tuple[str, ...]]] = []
        self._lines: list[tuple[float, _Brief]] = []
        self._drawn: list[tuple[float, int, SiteForecast]] = []

    def add(self, site: SiteForecast) -> None:
        name, median_mw = site.site.name, site.forecast.quantiles_mw[:, MEDIAN]
        self.title = f"14 days from {instant_of(site.origin_s):%Y-%m-%d %H:%M} UTC"
        self.findings += [f"{name}: {note}" for note in site.inputs.findings]
        self.with_limits, self.windows = site.with_limits, self.windows + len(site.breaches)
        chance = max([np.nan_to_num(site.chance).max(), *(b.probability for b in site.breaches)])
        peaks = [
            f"{(sign * median_mw).max().clip(0):,.3f} ({high_mw:,.3f})" if high_mw > 0 else ""
            for sign, level in ((1, "p95"), (-1, "p5"))
            for high_mw in [(sign * site.forecast.quantiles_mw[:, QUANTILES.index(level)]).max()]
        ]
        limits = dict.fromkeys(f"{mw:g}" for mw in np.fmin.reduce(site.limits_mw, 1) if mw >= 0)
        limit = " / ".join(limits), f"{chance:.0%}" * bool(limits)
        self._lines.append((chance, _Brief._make([name, site.inputs.warning, *peaks, *limit])))
        tomorrow = site.local_time(0).date() + timedelta(days=1)
        for direction, start, stop, limit_mw, probability, *sizes in site.breaches:
            if site.local_time(start).date() <= tomorrow:
                times = (f"{site.local_time(edge):%a %d %b %H:%M}" for edge in (start, stop))
                figures = f"{limit_mw:g}", f"{probability:.0%}", *(f"{x:,.3f}" for x in sizes)
                self._soon.append((probability, (name, direction, *times, *figures)))
        heapq.heappush(self._drawn, (chance, -len(self._lines), site))
        if len(self._drawn) > _MOST_CHARTS:
            heapq.heappop(self._drawn)

    def lines(self) -> list[_Brief]:
        """Every site, the likeliest to pass its limit first."""
        return [line for _, line in sorted(self._lines, key=lambda pair: -pair[0])]

    def soon(self) -> list[tuple[str, ...]]:
        """The windows that open by the end of tomorrow, the likeliest first."""
        return [row for _, row in sorted(self._soon, key=lambda pair: -pair[0])]

    def page(self) -> str:
        drawn = [site for *_, site in sorted(self._drawn, reverse=True)]
        lines = zip(self.lines(), drawn, strict=False)
        fans = [(line, meaning_of(line.warning), _fan(site)) for line, site in lines]
        context = {
            "title": self.title,
            "header": FORECAST_HEADER,
            "lines": self.lines(),
            "fans": fans,
        }
        return render("forecast.html", **context, failures=self.failures)


def _fan(site: SiteForecast) -> Any:
    """Readings and bands; and if a limit is near, its line and the chance of passing it."""
    grid, import_mw = site.inputs.recent
    recent = pd.DataFrame(
        {"period_start": grid.times, "power_mw": site.site.meter_sign * import_mw}
    )
    table = pd.concat([recent, site.rows]).set_index("period_start").select_dtypes("number")
    table["t"] = epoch_seconds(pd.DatetimeIndex(table.index)) * 1000
    # As CSV text, the data is a fraction of the size of JSON records.
    parsed = {"type": "csv", "parse": dict.fromkeys(table.columns, "number")}
    data = alt.InlineData(table.to_csv(index=False, float_format="%.4g"), format=parsed)
    axis = {"format": "%a %-d %b", "grid": False, "labelFlush": False}
    x = alt.X("t:T", title=None, scale={"type": "utc"}, axis=axis)
    base = alt.Chart().encode(x)
    layers = [
        base.mark_area(color=COLOURS["accent"], opacity=opacity).encode(
            alt.Y(f"{low}:Q", title="MW", scale={"zero": False}), y2=high
        )
        for low, high, opacity in _BANDS
    ]
    layers += [
        base.mark_line(color=COLOURS[colour], strokeWidth=1.2).encode(y=f"{name}:Q")
        for name, colour in (("p50", "accent"), ("power_mw", "observed"))
    ]
    limit_mw = site.rows.iloc[0].get("limit_mw", math.nan)
    reach_mw = {1: site.rows["p99"].max(), -1: -site.rows["p1"].min()}
    levels = [sign * limit_mw for sign, mw in reach_mw.items() if mw > _NEAR_LIMIT * limit_mw]
    if not levels:
        return alt.layer(*layers, data=data).properties(width="container", height=260)
    rule = alt.Chart(pd.DataFrame({"mw": levels})).encode(y="mw:Q")
    layers.append(rule.mark_rule(color=COLOURS["left_out"], strokeDash=[5, 3]))
    y = alt.Y("limit_probability:Q", title="Chance", axis={"format": "%"}, scale={"domain": [0, 1]})
    chance = base.mark_area(color=COLOURS["left_out"], opacity=0.45).encode(y)
    both = alt.layer(alt.layer(*layers), chance, data=data).resolve_scale(y="independent")
    return both.properties(width="container", height=260)

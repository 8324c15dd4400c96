"""Fan charts of the sites nearest their limits, and one line for every site."""

import heapq
import math
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from loadprism.network.grid import epoch_seconds
from loadprism.pipeline.forecast import SiteForecast
from loadprism.report.page import COLOURS, render

FORECAST_HEADER = (
    "Site",
    "Warning",
    "Peak of median, MW",
    "Peak of p95, MW",
    "Limit, MW",
    "Highest chance",
)
_MOST_CHARTS = 20
_NEAR_LIMIT = 0.7
_BANDS = (("p1", "p99", 0.1), ("p5", "p95", 0.16), ("p20", "p80", 0.25))
_MEANINGS = {
    "seen_by_model": "The model was trained on later readings, so it has seen the answer.",
    "power_late_6h": "Readings are at least 6 hours late.",
    "power_stalled_3d": "Readings are at least 3 days late.",
    "power_absent": "There is no usable reading in the last 28 days.",
    "weather_stale_1d": "The newest weather forecast is a day old, or ends a day early.",
    "weather_stale_2d": "The newest weather forecast is two days old, or ends that early, or more.",
    "temperature_absent": "Temperature is lacking, in the forecast or in the past.",
    "irradiance_absent": "Sunshine and cloud are lacking, in the forecast or in the past.",
    "weather_absent": "Weather is lacking, forecast or past; 'loadprism weather' fetches both.",
    "all_absent": "There are no recent readings and no weather forecast.",
    "meter_change": "Readings of another scale, sign or clock were left out.",
    "clock_offset": "The readings' stamps are hours off the sun, so no weather was used.",
    "weather_misaligned": "Weather that does not belong to these readings was left out.",
    "weather_ended": "The past weather stops months before the readings do.",
}


class _Brief(NamedTuple):
    """A site's forecast in brief, as text under `FORECAST_HEADER`."""

    site: str
    warning: str
    peak: str
    high_peak: str
    limit: str
    chance: str


class Digest:
    """Takes forecasts as they come, and keeps only those that it will draw."""

    def __init__(self) -> None:
        self.title = ""
        self.findings: list[str] = []
        self._lines: list[tuple[float, _Brief]] = []
        self._drawn: list[tuple[float, int, SiteForecast]] = []

    def add(self, site: SiteForecast) -> None:
        rows = site.rows
        first = rows.iloc[0]
        self.findings += [f"{first['site']}: {note}" for note in site.findings]
        has_limit = pd.notna(first.get("limit_mw"))
        chance = float(rows["limit_probability"].max()) if has_limit else 0.0
        limit = (f"{first['limit_mw']:g}", f"{chance:.0%}") if has_limit else ("", "")
        peak, high_peak = (f"{rows[name].max():,.3f}" for name in ("p50", "p95"))
        self.title = f"14 days from {first['origin']:%Y-%m-%d %H:%M} UTC"
        self._lines.append(
            (chance, _Brief(first["site"], first["warning"], peak, high_peak, *limit))
        )
        heapq.heappush(self._drawn, (chance, -len(self._lines), site))
        if len(self._drawn) > _MOST_CHARTS:
            heapq.heappop(self._drawn)

    def lines(self) -> list[_Brief]:
        """Every site, the likeliest to pass its limit first."""
        return [line for _, line in sorted(self._lines, key=lambda pair: -pair[0])]

    @staticmethod
    def meaning(warning: str) -> str:
        return " ".join(_MEANINGS[name] for name in warning.split(";") if name)

    def page(self, failures: dict[str, str]) -> str:
        drawn = [site for *_, site in sorted(self._drawn, reverse=True)]
        lines = zip(self.lines(), drawn, strict=False)
        fans = [(line, self.meaning(line.warning), _fan(site)) for line, site in lines]
        context = {
            "title": self.title,
            "header": FORECAST_HEADER,
            "lines": self.lines(),
            "fans": fans,
        }
        return render("forecast.html", **context, failures=failures)


def _fan(site: SiteForecast) -> Any:
    """Readings and bands; and if a limit is near, its line and the chance of passing it."""
    table = pd.concat([site.recent, site.rows]).set_index("period_start").select_dtypes("number")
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

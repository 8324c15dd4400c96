"""The report's charts. Each is built once, with no data; fit.js fills it in for each site."""

from typing import Any

import altair as alt

from loadprism.devices import part_styles
from loadprism.devices.solar import Solar
from loadprism.report.page import COLOURS, chart_spec


def chart_templates() -> dict[str, dict[str, Any]]:
    """Vega-Lite by name. Each layer reads the named table that its `_rows` gives."""
    with alt.utils.schemapi.debug_mode(False):
        charts = {
            "flows": _flows(),
            "overview": _overview(),
            "temperature": _temperature(),
            "solar": _solar(),
            "weekly": _residuals("weekly", _time("x")),
            "hourly": _residuals(
                "hourly",
                alt.X("x:Q", title="Hour of the day", scale={"domain": [0, 23], "nice": False}),
            ),
            "map": _map(),
        }
        return {name: chart_spec(chart) | {"width": "container"} for name, chart in charts.items()}


def _rows(name: str) -> alt.Chart:
    return alt.Chart(alt.NamedData(name))


def _time(field: str, **scale: Any) -> alt.X:
    days, months = (
        dict.fromkeys(("date", "week"), "%-d %b"),
        dict.fromkeys(("month", "quarter"), "%b"),
    )
    axis: Any = {
        "format": {"hours": "%H:%M", **days, **months, "year": "%Y"},
        "tickCount": {"expr": "width / 70"},
        "labelFlush": False,
        "grid": False,
    }
    return alt.X(f"{field}:T", title=None, scale=alt.Scale(type="utc", **scale), axis=axis)


def _flows() -> Any:
    """Demand stacked above zero and generation below, under the meter's own line."""
    styles = part_styles()
    colours = alt.Scale(domain=list(styles), range=[style.colour for style in styles.values()])
    parts = _rows("stack").mark_area()
    meter = _rows("points")
    left_out = meter.transform_filter("isValid(datum.left_out)")
    layers = alt.layer(
        parts.encode(
            y=alt.Y("low:Q", title="MW", scale=alt.Scale(domain=alt.ExprRef("range_mw"))),
            y2="high:Q",
            color=alt.Color("part:N", scale=colours, legend=None),
        ),
        meter.mark_line(color=COLOURS["observed"], strokeWidth=1.1).encode(y="observed:Q"),
        left_out.mark_circle(color=COLOURS["left_out"], size=12, opacity=1).encode(y="left_out:Q"),
        meter.mark_rule(opacity=0, strokeWidth=3, tooltip=alt.ExprRef("datum.tip")),
    )
    x = _time("t", domain=alt.ExprRef("range_ms"))
    return layers.encode(x=x).add_params(
        alt.param("range_mw", [0, 1]), alt.param("range_ms", [0, 1])
    )


def _overview() -> Any:
    line = _rows("points").mark_line(color=COLOURS["observed"], strokeWidth=0.8)
    y = alt.Y("observed:Q", title="MW", scale={"zero": False}, axis={"tickCount": 2})
    brush = alt.selection_interval(
        "span", encodings=["x"], mark=alt.BrushConfig(fill=COLOURS["accent"], fillOpacity=0.25)
    )
    return line.encode(x=_time("t"), y=y).add_params(brush).properties(height=60)


def _temperature() -> Any:
    days = (
        _rows("days")
        .transform_calculate(date="utcFormat(datum.day * 864e5, '%a %-d %b %Y')")
        .mark_circle(color=COLOURS["accent"], opacity=0.3, size=18)
        .encode(
            y=alt.Y("mw:Q", title="Daily mean demand, MW", scale=alt.Scale(zero=False)),
            tooltip=["date:N", alt.Tooltip("c:Q", title="°C"), alt.Tooltip("mw:Q", title="MW")],
        )
    )
    curve = _rows("curve")
    return alt.layer(
        days,
        curve.mark_line(color=part_styles()["base"].colour, strokeWidth=2.5).encode(y="base:Q"),
        curve.mark_line(color=COLOURS["warm"], strokeWidth=2.5).encode(y="model:Q"),
    ).encode(x=alt.X("c:Q", title="Daily mean temperature, °C", scale=alt.Scale(zero=False)))


def _solar() -> Any:
    years = _rows("solar")
    tips = {"capacity_mw": "Found, MW", "low": "Low", "high": "High", "register_mw": "Registered"}
    return alt.layer(
        years.mark_bar(color=Solar.colour, width=alt.RelativeBandSize(0.55)).encode(
            y=alt.Y("capacity_mw:Q", title="MW"),
            tooltip=[alt.Tooltip(f"{field}:Q", title=title) for field, title in tips.items()],
        ),
        years.mark_rule(color=COLOURS["observed"], strokeWidth=1.5).encode(y="low:Q", y2="high:Q"),
        years.mark_point(
            color=COLOURS["accent"], shape="diamond", size=110, filled=True, opacity=1
        ).encode(y="register_mw:Q"),
    ).encode(x=alt.X("year:O", title=None, axis=alt.Axis(labelAngle=0, labelOverlap=True)))


def _residuals(name: str, x: alt.X) -> Any:
    rows = _rows(name).encode(x=x)
    band = rows.mark_area(color=COLOURS["accent"], opacity=0.18)
    return alt.layer(
        band.encode(y=alt.Y("low:Q", title="Meter less model, MW"), y2="high:Q"),
        rows.mark_line(color=COLOURS["accent"], strokeWidth=1.5).encode(y="mean:Q"),
    ).properties(height=170)


def _map() -> Any:
    """Degrees on both axes; fit.js sets their ranges so that a kilometre is square."""

    def degrees(field: str) -> dict[str, Any]:
        scale = alt.Scale(domain=alt.ExprRef(f"{field}s"), nice=False, zero=False)
        axis = alt.Axis(tickCount=5, labelExpr="datum.label + '°'", format="~f")
        return {"shorthand": f"{field}:Q", "title": None, "scale": scale, "axis": axis}

    places = _rows("places").encode(x=alt.X(**degrees("longitude")), y=alt.Y(**degrees("latitude")))
    share = alt.Scale(
        domain=[0, 100], range=["#c5ccd6", Solar.colour, "#b4480b"], clamp=True, interpolate="rgb"
    )
    unknown: Any = {"test": "!isValid(datum.solar_pct)", "value": "white"}
    area = alt.Scale(range=[alt.ExprRef("largest / 8"), alt.ExprRef("largest")])
    dots = places.mark_circle(
        stroke="#5a6575", strokeWidth=0.5, opacity=0.9, cursor="pointer", invalid="show"
    ).encode(
        color=alt.Color(
            "solar_pct:Q", title="Solar, % of the site's size", scale=share, condition=unknown
        ),
        size=alt.Size("size_mw:Q", legend=None, scale=area),
        tooltip=["site:N", alt.Tooltip("solar_pct:Q", title="solar, %", format=".0f")],
    )
    names = places.transform_filter("named").mark_text(dy=-17, fontSize=11).encode(text="site:N")
    values: dict[str, Any] = {
        "longitudes": [0, 1],
        "latitudes": [0, 1],
        "largest": 400,
        "named": False,
    }
    return (
        alt.layer(dots, names)
        .add_params(*(alt.param(k, v) for k, v in values.items()))
        .properties(height=320)
    )

"""The two kinds of chart: points on any axis, and a site's regular series on its own clock."""

import base64
import math
import zlib
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from loadprism.network.arrays import Floats
from loadprism.network.grid import DAY_S, Grid, epoch_seconds, instant_of
from loadprism.network.ratings import DIRECTIONS
from loadprism.network.units import Scale
from loadprism.report.parts import Drawn

INK, ACCENT, WARM, LEFT_OUT, BAD, SOFT = (
    f"var(--{name})" for name in ("ink", "accent", "warm", "left-out", "bad", "soft")
)
_NEAR_LIMIT = 0.6
_BAND_OPACITIES = {1: 0.12, 5: 0.2, 20: 0.3}


class Layer(NamedTuple):
    mark: str
    """`line`, `dashed`, `dot`, or `area` from `low` to `y`."""
    label: str
    colour: str
    y: ArrayLike
    low: ArrayLike | None = None
    opacity: float | None = None
    stack: int | None = None
    """In a timeline: 1 to lie on the areas before it above zero, or -1 below."""
    extremes: bool = False
    """In a timeline: its means are drawn within the range that they hide."""


def chart(
    xs: ArrayLike,
    titles: Sequence[str],
    layers: Sequence[Layer],
    unit: str,
    decimals: int,
    **more: Any,
) -> Drawn:
    """`xs` ascend, each with a title. `more` may be `xLabel`, `yLabel`, `fromZero`, `isTime`."""
    drawn = [
        layer._asdict()
        | {
            k: _listed(v, decimals + 1)
            for k, v in (("y", layer.y), ("low", layer.low))
            if v is not None
        }
        for layer in layers
        if not np.isnan(np.asarray(layer.y, np.float64)).all()
    ]
    spec = {"xs": _listed(xs, 3), "titles": titles, "layers": drawn}
    return Drawn("chart", spec | {"unit": unit, "decimals": decimals, **more})


def timeline(
    grid: Grid,
    zone: str,
    scale: Scale,
    layers: Sequence[Layer],
    views: Mapping[str, tuple[float, float]],
    **more: Any,
) -> Drawn:
    """Layers in MW. It opens on the first of the `views`, each of which spans seconds since 1970.

    `more` may hold `spans` to shade, the `reasons` that hold from each period on, and the
    `farthest` that the axis follows a dot.
    """
    series, drawn = {}, []
    for i, layer in enumerate(each for each in layers if not np.isnan(np.asarray(each.y)).all()):
        names = {k: f"{k}{i}" for k in ("y", "low") if getattr(layer, k) is not None}
        for field, name in names.items():
            series[name] = packed(
                np.multiply(getattr(layer, field), scale.per_mw * 10**scale.decimals)
            )
        drawn.append({k: v for k, v in (layer._asdict() | names).items() if v})
    spec = {
        "start": grid.start_s,
        "step": grid.step_s,
        "size": grid.size,
        "clock": _clock(grid, zone),
    }
    spec |= {"unit": scale.unit, "decimals": scale.decimals, "series": series, "layers": drawn}
    choices = [(label, *span) for label, span in views.items()]
    return Drawn("timeline", {**spec, "views": choices, "key": "zoom", "reasons": [], **more})


def fan_layers(quantiles_mw: Mapping[str, Floats]) -> list[Layer]:
    """The bands of which these quantiles have both ends, and the median."""
    bands = [
        Layer(
            "area",
            f"{100 - 2 * low}% band",
            ACCENT,
            quantiles_mw[f"p{100 - low}"],
            quantiles_mw[f"p{low}"],
            opacity,
        )
        for low, opacity in _BAND_OPACITIES.items()
        if f"p{low}" in quantiles_mw
    ]
    return [*bands, Layer("line", "Middle forecast", ACCENT, quantiles_mw["p50"])]


def limit_layers(limits_mw: Floats, low_mw: Floats, high_mw: Floats, sign: int) -> list[Layer]:
    """The limits that import of this range comes near, for a meter of this sign."""
    sides = zip(DIRECTIONS.items(), limits_mw, (high_mw, low_mw), strict=True)
    return [
        Layer("dashed", f"{name.capitalize()} limit", BAD, sign * way * limit_mw)
        for (name, way), limit_mw, flow_mw in sides
        if (way * flow_mw > _NEAR_LIMIT * limit_mw).any()
    ]


def packed(levels: Floats) -> tuple[int, str]:
    """Whole numbers as differences of 2 or 4 bytes, by byte and deflated: about a byte each."""
    kind = np.iinfo(np.int16 if np.fmax.reduce(np.abs(levels), initial=0) < 32_000 else np.int32)
    codes = np.where(np.isnan(levels), kind.min, levels.clip(-kind.max, kind.max).round())
    changes = np.diff(codes.astype(kind.dtype), prepend=kind.dtype.type(0)) + 128
    planes = changes.astype(kind.dtype.newbyteorder("<")).view(np.uint8).reshape(len(codes), -1).T
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    return len(planes), base64.b64encode(
        deflate.compress(planes.tobytes()) + deflate.flush()
    ).decode()


def _clock(grid: Grid, zone: str) -> list[tuple[int, float, str]]:
    """From each change of the clocks: its offset from UTC, in seconds, and its name."""

    def changes(seconds: np.ndarray) -> np.ndarray:
        wall = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone).tz_localize(None)
        return np.flatnonzero(np.diff(epoch_seconds(wall) - seconds)) + 1

    days, starts = np.arange(grid.start_s, grid.end_s + DAY_S, DAY_S), [grid.start_s]
    for day in changes(days):
        periods = np.arange(days[day - 1], int(days[day]) + 1, grid.step_s)
        starts.append(int(periods[changes(periods)[0]]))
    local = (instant_of(second).tz_convert(zone) for second in starts)
    return [
        (int(t.timestamp()), (t.utcoffset() or timedelta()).total_seconds(), f"{t:%Z}")
        for t in local
    ]


def _listed(values: ArrayLike, decimals: int) -> list[float | None]:
    rounded = np.asarray(values, np.float64).round(decimals).tolist()
    return [value if math.isfinite(value) else None for value in rounded]

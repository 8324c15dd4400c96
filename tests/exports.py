"""Small files in publishers' layouts, written by the tests themselves."""

import numpy as np
import pandas as pd

from loadprism.io.open import open_network


def load_mw(start="2024-01-12", periods=144, freq="30min", seed=0):
    """A series by UTC period start, in thousandths so that text holds it exactly."""
    times = pd.date_range(start, periods=periods, freq=freq, tz="UTC", unit="us")
    return pd.Series(np.random.default_rng(seed).integers(500, 9000, periods) / 1000, times)


def written(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def rows(header, *columns, separator=","):
    lines = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *lines, ""])


def iso(times):
    return times.strftime("%Y-%m-%dT%H:%M:%SZ")


def power_of(source, name=None, **options):
    """One site's readings, by period start."""
    network = open_network(source, **options)
    (name,) = [name] if name else network.sites
    return network.power[name].set_index("period_start").iloc[:, 0]


def weather_of(weather, **options):
    """One place's weather, by period start."""
    power = load_mw().rename("power_mw").rename_axis("period_start").reset_index()
    network = open_network(power, weather=weather, **options)
    (frame,) = network.weather.values()
    return frame.set_index("period_start")


def assert_same(found, expected):
    assert list(found.index) == list(expected.index)
    np.testing.assert_allclose(found.to_numpy(), expected.to_numpy(), rtol=1e-9, atol=1e-12)

"""The weather variables, each with its unit in its name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variable:
    """A weather variable and the range outside which a value is impossible."""

    lowest: float
    highest: float
    is_period_mean: bool = False
    """Irradiance is a mean over its period; a state such as temperature holds at the start."""
    is_celsius: bool = False


WEATHER = {
    "temperature_c": Variable(-70, 60, is_celsius=True),
    "ghi_w_m2": Variable(0, 1500, is_period_mean=True),
    "dni_w_m2": Variable(0, 1400, is_period_mean=True),
    "dhi_w_m2": Variable(0, 1000, is_period_mean=True),
    "cloud_cover_pct": Variable(0, 100),
    "wind_speed_2m_m_s": Variable(0, 75),
    "wind_speed_10m_m_s": Variable(0, 75),
    "wind_speed_100m_m_s": Variable(0, 90),
    "wind_direction_deg": Variable(0, 360),
    "pressure_pa": Variable(45_000, 110_000),
    "dew_point_c": Variable(-80, 40, is_celsius=True),
    "relative_humidity_pct": Variable(0, 100),
    "specific_humidity_kg_kg": Variable(0, 0.05),
}

WIND_HEIGHTS_M = {"wind_speed_100m_m_s": 100, "wind_speed_10m_m_s": 10, "wind_speed_2m_m_s": 2}
"""Wind speeds, the nearest to a turbine's hub first."""

"""A synthetic network whose weather runs have a known bias, and whose outages are informative.

The bias depends on the wind, so no correction of one variable by its own past errors removes it.
Demand surges for days at a time, and the meter usually fails soon after a surge begins.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from loadprism.prepare.series import red_noise
from loadprism.simulate.network import SyntheticNetwork

WARM_BIAS_C = 2.5
"""Too warm by this in a strong wind, and as much too cold in a calm."""
BRIGHT_BIAS = 0.3
SURGE = 0.2
SURGES_A_YEAR = 20
FAILING_SHARE = 0.7
RUN_HOURS = 15 * 24


def biased_network(years=2.0, seed=0):
    synthetic, rng = SyntheticNetwork(5, years, seed), np.random.default_rng(seed)
    network = synthetic.network()
    ((place, weather),) = network.weather.items()
    power = {
        name: surging(table, synthetic.components(name)["base"], years, rng)
        for name, table in network.power.items()
    }
    runs = pd.concat(
        run(weather[hour : hour + RUN_HOURS], rng) for hour in range(0, len(weather), 24)
    )
    return replace(network, power=power, weather_forecasts={place: runs.reset_index(drop=True)})


def run(truth, rng):
    hours = len(truth)
    doubt = 0.2 + 0.8 * np.arange(hours) / RUN_HOURS
    windiness = np.tanh((truth["wind_speed_100m_m_s"] - 7) / 3)
    warmer, brighter, windier = (doubt * red_noise(rng, hours, 48) for _ in range(3))
    return truth.assign(
        issue_time=truth["period_start"].iloc[0],
        temperature_c=truth["temperature_c"] + WARM_BIAS_C * windiness + 2 * warmer,
        ghi_w_m2=truth["ghi_w_m2"] * np.exp(BRIGHT_BIAS * (windiness - 1) + 0.25 * brighter),
        wind_speed_100m_m_s=truth["wind_speed_100m_m_s"] * np.exp(0.25 * windier),
    )


def surging(table, base_mw, years, rng):
    surge = np.zeros(len(table))
    for start in rng.integers(len(table), size=round(SURGES_A_YEAR * years) * base_mw.any()):
        surge[start : start + rng.integers(3, 8) * 48] += SURGE
        if rng.random() < FAILING_SHARE:
            failure = start + rng.integers(2, 12)
            surge[failure : failure + rng.integers(1, 4) * 48] = np.nan
    return table.assign(power_mw=(table["power_mw"] + surge * base_mw).round(3))

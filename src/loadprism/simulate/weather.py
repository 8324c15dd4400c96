"""Invented weather: seasons and days, with anomalies that persist and that neighbours share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats
from loadprism.network.grid import DAY_S, YEAR_DAYS, Grid
from loadprism.network.weather import correlated, run_skill
from loadprism.physics import sky
from loadprism.prepare.series import red_noise

_SKILL, _SKILL_DAYS = 0.98, 8.0


@dataclass(frozen=True)
class Climate:
    """Turns three standard anomalies (warmth, clearness, wind) into weather at longitude 0."""

    grid: Grid
    sun: sky.Sun
    hemisphere: int = 1
    """-1 is south."""

    def anomalies(self, rng: np.random.Generator) -> Floats:
        """Each mixes spells of days with changes within the day."""
        hour, size = self.grid.per_hour, self.grid.size
        return np.array(
            [
                np.sqrt(share) * red_noise(rng, size, days * 24 * hour)
                + np.sqrt(1 - share) * red_noise(rng, size, hours * hour)
                for share, days, hours in ((0.92, 4, 12), (0.6, 1.5, 4), (0.85, 1.5, 6))
            ]
        )

    def weather(self, anomalies: Floats) -> dict[str, Floats]:
        warmth, clearness, wind = anomalies
        days = self.grid.seconds / DAY_S
        summer = -self.hemisphere * np.cos(2 * np.pi * (days - 22) / YEAR_DAYS)
        afternoon = np.cos(2 * np.pi * (days - 14.5 / 24))
        clear = 0.12 + 0.88 / (1 + np.exp(-1.8 * clearness - 0.35 - 0.35 * summer))
        swing_c = (1.0 + 3.0 * clear) * (1 + 0.3 * summer)
        return {
            "temperature_c": 10.6 + 6.3 * summer + swing_c * afternoon + 2.8 * warmth,
            "ghi_w_m2": sky.clear_sky_ghi(self.sun) * clear,
            "wind_speed_100m_m_s": (2.6 - 0.2 * summer + 0.6 * wind) ** 2,
        }

    def foreseen(self, anomalies: Floats, issue_s: int, rng: np.random.Generator) -> Floats:
        """The anomalies as a forecast run sees them: ever less like the truth, but as lively."""
        lead_days = np.maximum(self.grid.seconds - issue_s, 0) / DAY_S
        return correlated(anomalies, self.anomalies(rng), run_skill(lead_days, _SKILL, _SKILL_DAYS))

    def hourly(self, anomalies: Floats) -> pd.DataFrame:
        """The weather as a provider publishes it: hourly means of light, and states on the hour."""
        weather = self.weather(anomalies)
        columns = {name: values[::2] for name, values in weather.items()}
        columns["ghi_w_m2"] = weather["ghi_w_m2"].reshape(-1, 2).mean(axis=1)
        return pd.DataFrame(columns).round(2).assign(period_start=self.grid.times[::2])

"""Write what was known at each origin as one table, for peers in environments of their own.

    python benchmarks/peers/cases.py
    CHRONOS_PYTHON benchmarks/peers/chronos2.py
    OPENSTEF_PYTHON benchmarks/peers/openstef4.py

A case holds a year of readings and observed weather, then the horizon with the newest run.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from exchange import CACHE

from loadprism.forecasting.protocol import AsOfView
from loadprism.forecasting.record import Record
from loadprism.io.instants import read_origins
from loadprism.io.open import open_network
from loadprism.network.grid import epoch_seconds

DATA = Path(os.environ.get("LOADPRISM_DATA", Path(__file__).parents[3] / "shared")) / "data"


def case_of(known: AsOfView) -> pd.DataFrame:
    site, now, size = known.history.site, known.history.grid.size, known.horizon.size
    weather = {}
    for name, past in known.history.conditions.weather.items():
        members = known.runs.newest(name, now, size)
        weather[name] = np.append(past, members[0] if len(members) else np.full(size, np.nan))
    conditions = replace(known.conditions, weather=weather)
    case = pd.DataFrame(
        {
            **weather,
            "load": np.append(known.history.readings_mw, np.full(size, np.nan)),
            "day_off": (conditions.calendar.day_type > 0).astype(float),
            "radiation": conditions.ghi_w_m2,
            "wind": conditions.hub_wind_m_s,
        },
        index=conditions.grid.times,
    ).iloc[-size - 365 * known.horizon.per_day :]
    case.attrs = {"place": [site.latitude, site.longitude], "country": site.holidays[:2]}
    return case


if __name__ == "__main__":
    for name in ("wpd", "nyc"):
        network = open_network(DATA / name)
        for site, rows in read_origins(DATA / name / "origins.csv").groupby("site"):
            origins_s = sorted(epoch_seconds(rows["origin"]).tolist())
            data = network.site_data(site)
            record = Record(data, origins_s[0], origins_s[-1], observed_stands_in=True)
            folder = CACHE / "cases" / name / site
            folder.mkdir(parents=True, exist_ok=True)
            for origin_s in origins_s:
                case_of(record.known_at(origin_s)).to_parquet(folder / f"{origin_s}.parquet")

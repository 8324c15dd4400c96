"""OpenSTEF's LightGBM preset on the cases: one model for day 1 and one for the rest.

They are refitted on 12 months at every 8th and 4th origin. Its environment needs Python 3.12
and: openstef-models[lgbm] xgboost-cpu pyarrow
"""

from collections import Counter
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from exchange import HORIZON, LEVELS, answer_cases
from openstef_core.datasets import TimeSeriesDataset
from openstef_core.types import LeadTime, Q
from openstef_models.presets import ForecastingWorkflowConfig, create_forecasting_workflow
from openstef_models.presets.forecasting_workflow import LocationConfig

STEP = timedelta(minutes=30)
REFIT_EVERY = {1: 8, 14: 4}
"""Origins between refits, by the model's horizon in days."""
COLUMNS = {
    "load": "load",
    "temperature_c": "temperature",
    "radiation": "radiation",
    "wind": "windspeed",
    "dew_point_c": "dew_point",
    "cloud_cover_pct": "cloud_cover",
}

origins_seen: Counter[Path] = Counter()
workflows = {}


def fitted(table: pd.DataFrame, attrs: dict, days: int):
    latitude, longitude = attrs["place"]
    place = {"latitude": latitude, "longitude": longitude}
    config = ForecastingWorkflowConfig(
        model_id="peer",
        model="lgbm",
        quantiles=[Q(level) for level in LEVELS],
        sample_interval=STEP,
        horizons=[LeadTime(timedelta(days=days))],
        location=LocationConfig(coordinate=place, country_code=attrs["country"]),
        predict_history=timedelta(days=28),
        max_day_lags=28 if days > 1 else 14,
        mlflow_storage=None,
    )
    workflow = create_forecasting_workflow(config)
    workflow.fit(TimeSeriesDataset(table.iloc[:-HORIZON].dropna(subset="temperature"), STEP))
    return workflow


def forecast(case: pd.DataFrame, site: Path) -> np.ndarray:
    table = case[[name for name in COLUMNS if name in case]].rename(columns=COLUMNS)
    horizon = table.index[-HORIZON:]
    recent = TimeSeriesDataset(table.iloc[-HORIZON - 28 * 48 :], STEP)
    quantiles = {}
    for days, every in REFIT_EVERY.items():
        if origins_seen[site] % every == 0:
            workflows[days] = fitted(table, case.attrs, days)
        result = workflows[days].predict(recent, forecast_start=horizon[0].to_pydatetime())
        quantiles[days] = result.quantiles_data.reindex(horizon).to_numpy()
    origins_seen[site] += 1
    return np.vstack([quantiles[1][:48], quantiles[14][48:]])


if __name__ == "__main__":
    answer_cases("openstef", forecast)

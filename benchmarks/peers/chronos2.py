"""Chronos-2 on the cases, with 16 weeks of context and the weather as covariates.

Its environment needs: torch chronos-forecasting pyarrow
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from chronos import Chronos2Pipeline
from exchange import HORIZON, LEVELS, answer_cases

CONTEXT = 16 * 7 * 48


def forecast(case: pd.DataFrame, _site: Path) -> np.ndarray:
    light = ["ghi_w_m2"] if "ghi_w_m2" in case else ["dew_point_c", "cloud_cover_pct"]
    covariates = ["temperature_c", "day_off", *light]
    past, future = case.iloc[-HORIZON - CONTEXT : -HORIZON], case.iloc[-HORIZON:]
    task = {
        "target": past["load"].to_numpy(np.float32),
        "past_covariates": {name: past[name].to_numpy(np.float32) for name in covariates},
        "future_covariates": {name: future[name].to_numpy(np.float32) for name in covariates},
    }
    quantiles, _ = pipeline.predict_quantiles([task], HORIZON, LEVELS)
    return quantiles[0][0].numpy()


if __name__ == "__main__":
    torch.set_num_threads(1)
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    answer_cases("chronos-2", forecast)

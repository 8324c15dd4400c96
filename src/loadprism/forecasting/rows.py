"""Forecasts as the rows that users get."""

import numpy as np
import pandas as pd

from loadprism.forecasting.outages import state_of
from loadprism.forecasting.protocol import QUANTILES, AsOfView, Forecast
from loadprism.network.grid import instant_of


def forecast_rows(known: AsOfView, forecast: Forecast) -> pd.DataFrame:
    """`site`, `origin`, `period_start`, the quantiles and `warning`."""
    return pd.DataFrame(
        {
            "site": known.history.site.name,
            "origin": instant_of(known.origin_s).as_unit("us"),
            "period_start": known.horizon.times,
            **dict(zip(QUANTILES, forecast.quantiles_mw.T.astype(np.float32), strict=True)),
            "warning": ";".join(
                filter(None, (state_of(known), *_codes(known), *forecast.warnings))
            ),
        }
    )


def _codes(known: AsOfView) -> list[str]:
    return list(dict.fromkeys(finding.code for finding in known.history.findings))

"""The files through which a peer gets its cases and returns its forecasts."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

CACHE = Path(__file__).parents[1] / "cache"
LEVELS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.99]
HORIZON = 672


def answer_cases(peer: str, forecast: Callable[[pd.DataFrame, Path], np.ndarray]) -> None:
    """Cache the quantiles and CPU seconds of each case that the peer has not yet answered."""
    for case in sorted((CACHE / "cases").glob("*/*/*.parquet")):
        answer = (CACHE / peer / case.relative_to(CACHE / "cases")).with_suffix(".npz")
        if not answer.exists():
            table = pd.read_parquet(case)
            started = time.process_time()
            quantiles_mw = np.sort(forecast(table, case.parent), axis=1)
            answer.parent.mkdir(parents=True, exist_ok=True)
            np.savez(answer, quantiles_mw=quantiles_mw, cpu_s=time.process_time() - started)

"""Where to forecast from, when the user does not say."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from loadprism.forecasting.protocol import HORIZON_DAYS
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, HOUR_S, epoch_seconds
from loadprism.network.network import Network
from loadprism.prepare.power_faults import strays

_DAYS_APART = 8
"""So that origins take each day of the week in turn."""
_LEAST_HISTORY_S = 180 * DAY_S


def latest_origin_s(
    network: Network,
    until: pd.Timestamp | None,
    spans_s: Iterable[tuple[str, int, int]] | None = None,
) -> int:
    """When the network's newest reading ended, or its newest weather run was issued.

    `spans_s` are those of `reading_spans_s`, from a caller that has them already.
    """
    ends_s = [end_s for _, _, end_s in spans_s or reading_spans_s(network, until)]
    if not ends_s:
        network.site_data(next(iter(network.sites)))  # raises the reader's own reason, if any
        raise InputError("No site has readings to forecast from. Check the input, and --until.")
    issued_s = _issues_s(network)
    if until is not None:
        issued_s = issued_s[issued_s <= until.timestamp()]
    latest_s = int(issued_s.max(initial=0))
    return max(*ends_s, -(-latest_s // (HOUR_S // 2)) * (HOUR_S // 2))


def rolling_origins(network: Network, until: pd.Timestamp | None) -> pd.DataFrame:
    """Noon UTC of every eighth day in each site's last year, once it has some history.

    If some of those origins have a weather run, the earlier ones are left out.
    """
    issued_s = _issues_s(network)
    every_s = _DAYS_APART * DAY_S
    sites, origins_s = [], []
    for site, start_s, end_s in reading_spans_s(network, until):
        last_s = end_s - HORIZON_DAYS * DAY_S
        first_s = max(start_s + min(_LEAST_HISTORY_S, (end_s - start_s) // 2), last_s - 365 * DAY_S)
        seconds = np.arange(first_s // every_s + 1, last_s // every_s + 1) * every_s - DAY_S // 2
        if len(issued_s) and (seconds >= issued_s.min()).any():
            seconds = seconds[seconds >= issued_s.min()]
        sites += [site] * len(seconds)
        origins_s += seconds.tolist()
    if not sites:
        raise InputError(
            "No site has the six weeks of readings that a backtest needs. Give a longer record, "
            "or name origins with --origins."
        )
    return pd.DataFrame({"site": sites, "origin": pd.to_datetime(origins_s, unit="s", utc=True)})


def reading_spans_s(network: Network, until: pd.Timestamp | None) -> Iterator[tuple[str, int, int]]:
    """Each site with the start and end of its readings. A bad site is reported later."""
    for site in network.sites:
        with suppress(InputError, KeyError):
            power = network.power[site]
            read = power.filter(["power_mw", "power_mva"]).notna().any(axis=1).to_numpy()
            seconds = epoch_seconds(power["period_start"])
            step_s = min(int(np.diff(seconds).min(initial=HOUR_S)), HOUR_S)
            seconds = seconds[read & (seconds + step_s <= (until.timestamp() if until else np.inf))]
            if len(seconds := seconds[~strays(seconds)]):
                yield site, int(seconds[0]), int(seconds[-1]) + step_s


def _issues_s(network: Network) -> np.ndarray:
    """When runs were issued, at any place."""
    issues = [table["issue_time"].drop_duplicates() for table in network.weather_forecasts.values()]
    return epoch_seconds(pd.concat(issues)) if issues else np.empty(0, np.int64)

"""Whether a series counts import as negative, or a generator's output as negative."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, YEAR_DAYS
from loadprism.network.site import Site
from loadprism.prepare.readings import Readings
from loadprism.prepare.series import group_means

_REMEDY = (
    "If the file counts import as negative, pass --import-negative; if you did, leave it out. To "
    "settle it for this site, give it the verdict sign_right or sign_reversed in an overrides "
    "table."
)
_CLEAR_RESPONSE = 0.4
"""At 200 real substations, no response to the weather had the wrong sign by over 0.25."""
_SURE_RESPONSE = 0.6
_BATTERY_GAIN = 0.02  # of its throughput; losses make a real one's negative
_WRONG_WAYS = {
    "sun": (1, "rises with sunshine, as solar output does"),
    "wind": (1, "rises with the wind, as turbines' output does"),
    "temperature": (-1, "falls in cold or hot weather, when demand rises"),
}


def check_sign(
    site: Site, readings: Readings, responses: Mapping[str, float] | None = None
) -> tuple[str, ...]:
    """Refuse a reversed sign, and note a doubtful one. A site without a place gets only notes.

    Solar cannot export by night, but wind and engines can. What tells those from a reversed sign
    is how the readings answer the weather (`responses`, as correlations) or, failing that, that
    people use more in the evening than at night, and on weekdays than on Sundays.
    """
    power_mw = readings.usable_mw
    if readings.unsigned or readings.sign_is_given or np.isnan(power_mw).all():
        return ()
    if site.kind == "battery":
        gains = np.nanmean(power_mw) > _BATTERY_GAIN * np.nanmean(np.abs(power_mw))
        return (
            f"It gives out more than it takes in, so charging may be positive. {_REMEDY}",
        ) * bool(gains)
    if site.kind != "substation":
        _check_generator(site, power_mw)
        return ()
    if np.isnan(site.longitude):
        negative = _share_negative(power_mw)
        doubt = f"Power is negative in {negative:.0%} of periods. {_REMEDY}"
        return (doubt,) if negative > 0.5 else ()
    solar_days = (readings.grid.seconds + readings.grid.step_s / 2) / DAY_S + site.longitude / 360
    day = np.floor(solar_days).astype(np.int64)
    hour = 24 * (solar_days - day)
    night_mw = power_mw[(hour >= 21) | (hour < 4)]
    negative = _share_negative(night_mw)
    fact = f"power is negative in {negative:.0%} of night-time periods"
    wrongness = {
        k: _WRONG_WAYS[k][0] * r for k, r in (responses or {}).items() if abs(r) > _CLEAR_RESPONSE
    }
    clearest = max(wrongness, key=lambda name: abs(wrongness[name]), default="")
    if negative < 0.05:
        # Air conditioning also rises with the sun, but is not off all night.
        is_dark = np.nanmedian(np.abs([*night_mw, np.inf])) < 0.03 * np.nanmax(power_mw)
        is_output = clearest == "wind" or (clearest == "sun" and is_dark)
        if is_output and wrongness[clearest] > _SURE_RESPONSE:
            _refuse(
                site, f"power {_WRONG_WAYS[clearest][1]}. For a metered generator, set its kind"
            )
        return ()
    if clearest and wrongness[clearest] > 0:
        _refuse(site, f"{fact}, and {_WRONG_WAYS[clearest][1]}")
    if clearest:
        return ()
    rising, falling = _habits(power_mw, day, hour, site.latitude)
    is_clear = falling - rising > 4 * np.sqrt(falling + rising) or (
        negative > 0.98 and falling > 3 * rising
    )
    if negative > 0.5 and falling > 1.5 * rising and is_clear:
        _refuse(site, f"{fact}, and is lowest when people use most")
    if negative <= 0.5 and not (falling > 1.5 * rising and is_clear):
        return ()
    return (f"{fact.capitalize()}, which is taken as true export. {_REMEDY}",)


def _habits(power_mw: Floats, day: Ints, hour: Floats, latitude: float) -> tuple[int, int]:
    """On how many evenings and weekday mornings load was above, and below, the quiet times."""
    # Only dark evenings count, because solar would lower the others.
    declination = -0.409 * np.cos(2 * np.pi * (day + 10) / YEAR_DAYS)
    sunset_h = 12 + 12 / np.pi * np.arccos(
        np.clip(-np.tan(np.radians(latitude)) * np.tan(declination), -1, 1)
    )
    # Storage heaters fill the hours after midnight, so the quiet hours lie on either side.
    quiet_hours = (np.abs(hour - 4) < 1) | (np.abs(hour - 22.5) < 0.5)
    evening_hours = (hour > np.clip(sunset_h - 0.5, 17.5, 20)) & (hour < 21)
    evening, quiet, morning = (
        group_means(np.where(hours, power_mw, np.nan), day - day[0])
        for hours in (evening_hours, quiet_hours, np.abs(hour - 7) < 1)
    )
    sundays = np.flatnonzero((day[0] + np.arange(len(morning) - 2) + 3) % 7 == 6)
    rises = np.append(evening - quiet, morning[sundays + 2] - morning[sundays])
    return int(np.sum(rises > 0)), int(np.sum(rises < 0))


def _refuse(site: Site, because: str) -> NoReturn:
    raise InputError(f"Site {site.name!r} seems to have its sign reversed: {because}. {_REMEDY}")


def _check_generator(site: Site, power_mw: Floats) -> None:
    # An idle plant draws a little, so only a draw that dwarfs all output is a reversed sign.
    lowest, highest = np.nanquantile(power_mw, [0.01, 0.99])
    if -lowest > 2 * max(highest, 0):
        raise InputError(
            f"Site {site.name!r} is of the kind {site.kind}, but its output is negative (down to "
            f"{lowest:.3g} MW). Output must be positive: pass --import-negative to reverse it."
        )


def _share_negative(power_mw: Floats) -> float:
    return float(np.sum(power_mw < 0) / max(int(np.sum(~np.isnan(power_mw))), 1))

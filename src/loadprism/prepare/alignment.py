"""Weather that is not this site's: of other dates, of the other hemisphere, or in another unit."""

from collections.abc import Mapping

import numpy as np
from scipy.fft import next_fast_len

from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.physics.sky import Sun, clear_sky_ghi
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.flags import Finding
from loadprism.prepare.meter_changes import dates_of
from loadprism.prepare.response import DailyChanges
from loadprism.prepare.series import group_means, shifted

# Set on 200 real sites, with their own weather and with that of other dates.
_CLEAR_CORRELATION, _CLEAR_Z = 0.3, 5.5
_NO_CORRELATION, _LEAST_DAYS_JUDGED = 0.12, 150
_DAYTIME_SCATTER = 2.0
_SEASONAL_CORRELATION = 0.85
_DIMMEST_SKY = 0.2
"""Of a clear sky's light, which the brightest days of any month pass."""
STALE_DAYS = 90
_REMEDY = "Check the weather's dates, its place, --weather-timezone and --date-order."


def check_hemisphere(conditions: Conditions) -> None:
    """Refuse weather whose seasons are the opposite of the site's."""
    site, month = conditions.site, conditions.calendar.month - conditions.calendar.month.min()
    clear = np.asarray(clear_sky_ghi(conditions.sun))
    name = "ghi_w_m2" if "ghi_w_m2" in conditions.weather else "temperature_c"
    values = conditions.variable(name)
    seen, sunlight = (
        group_means(v, month, 10 * conditions.grid.per_day) for v in (values, clear + 0 * values)
    )
    seen, sunlight = seen[~np.isnan(seen)], sunlight[~np.isnan(seen)]
    if abs(site.latitude) < 20 or len(seen) < (4 if name == "ghi_w_m2" else 9) or not seen.std():
        return
    if np.corrcoef(seen, sunlight)[0, 1] < -0.6 and np.ptp(sunlight) > 0.3 * sunlight.max():
        raise InputError(
            f"Site {site.name!r} is at latitude {site.latitude:g}, but its weather has summer when "
            "that hemisphere has winter. Check the latitude's sign (north is positive), and the "
            "weather's dates."
        )


def too_dim(conditions: Conditions) -> Finding | None:
    ghi = conditions.variable("ghi_w_m2")
    high = np.flatnonzero((conditions.sun.up > 0.3) & ~np.isnan(ghi))
    if len(high) < 3 * conditions.grid.per_day:
        return None
    share = np.quantile(ghi[high] / clear_sky_ghi(Sun(*(v[high] for v in conditions.sun))), 0.99)
    text = (
        f"Irradiance is at most {share:.1%} of a clear sky's, so it is not used: its unit "
        "cannot be W/m². If it is kW/m², say so in its header or with --weather-column."
    )
    return Finding("weather_misaligned", text) if share < _DIMMEST_SKY else None


def misdated(
    conditions: Conditions, power_mw: Floats, found: Mapping[str, DailyChanges]
) -> Finding | None:
    """Whether the readings follow the weather of other days, or some other weather altogether."""
    for name, changes in found.items():
        if late := _days_late(changes, lags=name == "temperature"):
            text = (
                f"The weather is stamped {abs(late)} day{'s' * (abs(late) > 1)} "
                f"{'late' if late > 0 else 'early'} against the readings, so it is not used. "
                f"{_REMEDY}"
            )
            return Finding("weather_misaligned", text)
    followed = [abs(c.correlation) for c in found.values() if c.days >= _LEAST_DAYS_JUDGED]
    if not followed or max(followed) > _NO_CORRELATION:
        return None
    has_solar = _shows_solar(conditions, power_mw)
    sunlit = has_solar and found["sun"].days >= _LEAST_DAYS_JUDGED
    if has_solar and not sunlit:  # cloud that is not on record hides any response to temperature
        return None
    windy = conditions.site.kind == "wind" and found["wind"].days >= _LEAST_DAYS_JUDGED
    if not (sunlit or windy or _shows_seasons(conditions, power_mw)):
        return None
    text = (
        "The readings follow the weather, but not this weather: it explains none of their changes "
        f"from day to day, as if it were of another year or place. It is not used. {_REMEDY}"
    )
    return Finding("weather_misaligned", text)


def ended_early(conditions: Conditions, power_mw: Floats) -> Finding | None:
    """Weather that stops a season or more before the readings do."""
    grid = conditions.grid
    last_read = int(np.flatnonzero(~np.isnan(power_mw)).max(initial=0))
    ends = [int(np.flatnonzero(~np.isnan(v)).max(initial=0)) for v in conditions.weather.values()]
    if not 0 < max(ends, default=0) < last_read - STALE_DAYS * grid.per_day:
        return None
    text = (
        f"There is no weather for the readings {dates_of(grid, max(ends) + 1, last_read + 1)}. "
        "Add it, as with 'loadprism weather', or ask for the earlier time with --until."
    )
    return Finding("weather_ended", text)


def _days_late(changes: DailyChanges, lags: bool) -> int:
    """Zero unless another lag is clearly better. Buildings may take a day to feel temperature."""
    size = next_fast_len(len(changes.power), real=True)

    def by_lag(driver: Floats, power: Floats) -> Floats:
        spectra = np.fft.rfft([driver, power], 2 * size)
        return np.fft.irfft(spectra[0] * spectra[1].conj(), 2 * size)

    driver, power = changes
    days = by_lag(1.0 * (driver != 0), 1.0 * (power != 0)).round()
    scale = by_lag(driver**2, 1.0 * (power != 0)) * by_lag(1.0 * (driver != 0), power**2)
    alike = np.abs(by_lag(driver, power)) / np.sqrt(scale.clip(1e-300)) * (days >= 30)
    best = int((alike * np.sqrt(days.clip(0))).argmax())
    late = best if best < size else best - 2 * size
    is_clear = alike[best] > max(_CLEAR_CORRELATION, _CLEAR_Z / np.sqrt(max(days[best], 1)))
    return late * (is_clear and alike[best] > 1.3 * alike[0] and not (lags and late == -1))


def _shows_solar(conditions: Conditions, power_mw: Floats) -> bool:
    """Whether readings are far less steady under a high sun, and there go below the night's."""
    change = np.abs(power_mw - shifted(power_mw, conditions.grid.per_day))
    high, dark = (
        (rows & ~np.isnan(change)) for rows in (conditions.sun.up > 0.4, conditions.sun.up < 0)
    )
    if conditions.site.kind == "solar" or not (high.any() and dark.any()):
        return conditions.site.kind == "solar"
    dips = np.quantile(power_mw[high], 0.1) < np.quantile(power_mw[dark], 0.25)
    return bool(dips and change[high].mean() > _DAYTIME_SCATTER * change[dark].mean())


def _shows_seasons(conditions: Conditions, power_mw: Floats) -> bool:
    """Whether monthly demand follows temperature by a fifth of itself or more."""
    month = conditions.calendar.month - conditions.calendar.month.min()
    both = power_mw + 0 * conditions.temperature_c, conditions.temperature_c + 0 * power_mw
    load, air = (group_means(values, month, 10 * conditions.grid.per_day) for values in both)
    load, air = load[~np.isnan(load)], air[~np.isnan(load)]
    if (
        conditions.site.kind != "substation"
        or len(load) < 6
        or np.ptp(load) < 0.2 * np.abs(load).mean()
    ):
        return False
    return bool(abs(np.corrcoef(load, air)[0, 1]) > _SEASONAL_CORRELATION)

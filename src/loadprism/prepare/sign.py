"""Whether a series counts import as negative, or a generator's output as negative."""

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S
from loadprism.network.site import Site
from loadprism.prepare.readings import Readings
from loadprism.prepare.series import group_means

_REMEDY = "If the file counts import as negative, pass --import-negative; if you did, leave it out."


def check_sign(site: Site, readings: Readings) -> tuple[str, ...]:
    """Refuse a reversed sign, and note a doubtful one. A site without a place gets only notes.

    Solar cannot export by night, but wind and engines can. What tells those from a reversed sign
    is that people use more in the evening than at night.
    """
    power_mw = readings.usable_mw
    if readings.unsigned or np.isnan(power_mw).all():
        return ()
    if site.kind != "substation":
        _check_generator(site, power_mw)
        return ()
    if np.isnan(site.longitude):
        negative = _share_negative(power_mw)
        doubt = f"Power is negative in {negative:.0%} of periods. {_REMEDY}"
        return (doubt,) if negative > 0.5 else ()

    solar_days = (readings.grid.seconds + readings.grid.step_s / 2) / DAY_S + site.longitude / 360
    day = np.floor(solar_days)
    hour, day = 24 * (solar_days - day), (day - day[0]).astype(np.int64)
    negative = _share_negative(power_mw[(hour >= 21) | (hour < 4)])
    if negative < 0.05:
        return ()
    # Storage heaters fill the hours after midnight, so the quiet hours lie on either side.
    quiet_hours = (np.abs(hour - 4) < 1) | (np.abs(hour - 22.5) < 0.5)
    evening, quiet = (
        group_means(np.where(hours, power_mw, np.nan), day)
        for hours in (np.abs(hour - 19) < 1.5, quiet_hours)
    )
    rising, falling = int(np.sum(evening > quiet)), int(np.sum(evening < quiet))
    clearly_falling = falling > 1.5 * rising and falling - rising > 4 * np.sqrt(falling + rising)
    if (negative > 0.5 and clearly_falling) or (negative > 0.98 and rising <= 1.5 * falling):
        raise InputError(
            f"Site {site.name!r} seems to have its sign reversed: power is negative in "
            f"{negative:.0%} of night-time periods, and does not rise in the evening as demand "
            f"does. {_REMEDY}"
        )
    if negative <= 0.5 and not clearly_falling:
        return ()
    return (
        f"Power is negative in {negative:.0%} of night-time periods, which is taken as true "
        f"export. {_REMEDY}",
    )


def _check_generator(site: Site, power_mw: Floats) -> None:
    # An idle plant draws a little, so only a draw that dwarfs all output is a reversed sign.
    lowest, highest = np.nanquantile(power_mw, [0.01, 0.99])
    if -lowest > 2 * max(highest, 0):
        raise InputError(
            f"Site {site.name!r} is a {site.kind} generator, but its output is negative (down to "
            f"{lowest:.3g} MW). Output must be positive: pass --import-negative to reverse it."
        )


def _share_negative(power_mw: Floats) -> float:
    return float(np.sum(power_mw < 0) / max(np.sum(~np.isnan(power_mw)), 1))

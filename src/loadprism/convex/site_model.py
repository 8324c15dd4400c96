"""A fitted site: its demand and its devices, as a function of calendar and weather."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import pandas as pd

from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.convex.terms.seasons import SEASONAL_TERMS
from loadprism.devices import DEVICES, net_of, part_columns
from loadprism.devices.columns import Columns
from loadprism.devices.device import LONGEST_LAG_DAYS, Device
from loadprism.devices.quantity import weighted
from loadprism.io.open import open_weather
from loadprism.io.options import ReadOptions, Source
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.errors import import_extra
from loadprism.network.grid import Grid, epoch_seconds
from loadprism.network.site import Site
from loadprism.prepare.conditions import Conditions, as_metered, conditions_of
from loadprism.prepare.resample import periods_s
from loadprism.prepare.series import padded
from loadprism.prepare.weather import weather_at

if TYPE_CHECKING:
    import altair as alt


class _SeasonalShare(NamedTuple):
    """The rise of the seasonal terms above a device's off season, which counts as that device.

    Heating follows the season as well as the week's weather, and the harmonics and drift take that
    part. It counts for no more in total than the response to weather, so a site that shows no
    response is given no heating.
    """

    levels: dict[int, tuple[Ints, Floats]]
    """By band: the periods of the off season, and the seasonal terms in them."""
    scale: float = 1.0

    @classmethod
    def of(cls, fit: Fit, device: Device, off: Mask) -> _SeasonalShare:
        design, seconds, seasonal = (
            fit.design,
            fit.conditions.grid.seconds,
            fit.power(*SEASONAL_TERMS),
        )
        by_band = {band: off & (design.band == band) for band in range(design.bands)}
        whole = cls({band: (seconds[at], seasonal[at]) for band, at in by_band.items() if at.any()})
        rise = whole.power(seconds, design.band, seasonal)[design.rows].sum()
        response = max(fit.component(device.name)[design.rows].sum(), 0.0)
        return whole._replace(scale=min(1.0, response / max(rise, 1e-9)))

    def power(self, seconds: Ints, band: Ints, seasonal: Floats) -> Floats:
        rise = np.zeros(len(seconds))
        for number, level in self.levels.items():
            at = band == number
            rise[at] = seasonal[at] - np.interp(seconds[at], *level)
        return self.scale * np.maximum(rise, 0)


class SiteModel:
    """A site's fit, without its readings and without any metered generator behind it.

    Attributes:
        site: The site, with its time zone and holidays.
        parameters: The devices' sizes, by the names and in the units of the card.
        coefficients: Every term's coefficients, in MW.
        devices: The names of the devices that were found.
    """

    def __init__(self, split: Split, fit: Fit) -> None:
        conditions, design = fit.conditions, fit.design
        self.site: Site = conditions.site
        self.coefficients = {
            k: fit.coefficients[at] * fit.point_mw for k, at in design.slices.items()
        }
        found = [device for device in split.sought if device.name in design.columns]
        self.devices = tuple(device.name for device in found)
        self._terms, self._layout, self._point_mw = fit.terms, fit.layout, fit.point_mw
        self._grid, self._metered_sky = replace(conditions.grid), conditions.metered_sky
        self._weather = {name: v.astype(np.float32) for name, v in conditions.weather.items()}
        sought = split.sought if self.site.kind == "substation" else DEVICES
        self._known = tuple(device.name for device in sought)
        self._seasonal = {
            device.name: _SeasonalShare.of(fit, device, off)
            for device in found
            if split.is_default and (off := device.off_season(conditions, design.rows)) is not None
        }
        self._shares = {
            name: fit.figures[f"{name}_share"]
            for name in design.columns
            if f"{name}_share" in fit.figures
        }
        self.parameters: dict[str, float] = {}
        for device, quantity in ((d, q) for d in found for q in d.quantities):
            if quantity.weights:
                power_mw = np.where(design.rows, self.fitted_parts(fit)[device.name], np.nan)
                size_mw = weighted(quantity, conditions, power_mw)
            else:
                size_mw = fit.estimates[quantity.name] * fit.point_mw
            self.parameters[quantity.name] = size_mw * quantity.unit.per_mw

    def __repr__(self) -> str:
        sizes = "".join(f", {name}={value:.3g}" for name, value in self.parameters.items())
        return f"SiteModel({self.site.name!r}{sizes})"

    def predict(self, weather: Source, **read: Any) -> pd.DataFrame:
        """The site's power under any weather, real or invented, past or future.

        Args:
            weather: A frame or file, as `fit` takes. Devices feel the week before it too, which
                comes from the fit's own weather where that has it.
            **read: `weather_timezone`, `weather_stamp` and the other options for reading it.

        Returns:
            `period_start`, `base_mw`, a column for each device, and `net_mw` (import positive).
            A part is NaN where its weather is unknown. A device that the fit could not look for
            is NaN throughout, and inside `base_mw`.
        """
        cells = open_weather(weather, self.site, cast(ReadOptions, read))
        stamps = [epoch_seconds(cell.table["period_start"]) for cell in cells if len(cell.table)]
        seconds, own = np.unique(np.concatenate(stamps or [self._grid.seconds[:1]])), self._grid
        end_s = seconds[-1] + max(periods_s(seconds.astype(np.float64))[-1], 1)
        lead = LONGEST_LAG_DAYS * own.per_day
        first = own.period_at(int(seconds[0])) - lead
        grid = own.during(first, own.period_at(int(end_s)))
        bare = conditions_of(self.site, grid, ())
        series = weather_at(cells, self.site, grid, bare.sun, measured=False).series
        for name in series.keys() & self._weather.keys():
            series[name][:lead] = padded(self._weather[name].astype(float), lead, first)
        return self._table(replace(bare, weather=series)).iloc[lead:].reset_index(drop=True)

    def plot(self, weather: Source = None, **read: Any) -> alt.LayerChart:
        """An Altair chart of `predict`, with demand above zero and generation below.

        Args:
            weather: As for `predict`. The default is the weather of the fit.
            **read: As for `predict`.
        """
        import_extra("altair", "plot")
        from loadprism.convex.chart import parts_chart

        if weather is not None:
            return parts_chart(self.predict(weather, **read), self.site)
        own = {name: values.astype(np.float64) for name, values in self._weather.items()}
        bare = conditions_of(self.site, self._grid, ())
        conditions = replace(bare, weather=own, metered_sky=self._metered_sky)
        return parts_chart(self._table(conditions), self.site)

    def parts(self, conditions: Conditions, standing: bool = False) -> dict[str, Floats]:
        """MW of `base` and of each device that was looked for. Generation is positive.

        With `standing`, every date has the latest sizes, and the last year's level of demand.
        """
        layout = replace(self._layout, is_standing=standing)
        if self._metered_sky and not conditions.metered_sky:
            conditions = as_metered(conditions, self._metered_sky)
        band = self._layout.bands.of(conditions.calendar)
        columns = [term.columns(conditions, layout) for term in self._terms]
        by_term = {
            c.name: c.times(self.coefficients[c.name], band) / self._point_mw for c in columns
        }
        return self._summed(conditions.grid, band, columns, by_term)

    def fitted_parts(self, fit: Fit) -> dict[str, Floats]:
        """`parts` under the conditions of the fit, from the columns that it has already made."""
        if not fit.parts_mw:
            band, columns = fit.design.band, fit.design.columns.values()
            fit.parts_mw.update(self._summed(self._grid, band, columns, fit.by_term))
        return dict(fit.parts_mw)

    def _summed(
        self, grid: Grid, band: Ints, columns: Iterable[Columns], by_term: Mapping[str, Floats]
    ) -> dict[str, Floats]:
        none = np.zeros(grid.size)
        parts = dict.fromkeys(("base", *self._known), none)
        corrections = {}
        for term in columns:
            power = by_term[term.name]
            if term.component not in parts:
                corrections[term.device] = power
                continue
            if term.name in self._shares:
                share = self._shares[term.name][term.first]
                parts[term.device], power = parts[term.device] + share * power, (1 - share) * power
            parts[term.component] = parts[term.component] + power
        for name, power in corrections.items():
            # The weather's error may switch a device off, but not run it backwards.
            parts[name] = parts[name] + np.clip(power, -np.abs(parts[name]), np.abs(parts[name]))
        seasonal = sum((by_term[name] for name in SEASONAL_TERMS if name in by_term), none)
        for name, rise in self._seasonal.items():
            moved = rise.power(replace(grid).seconds, band, seasonal)
            parts["base"], parts[name] = parts["base"] - moved, parts[name] + moved
        signs = {device.name: device.sign for device in DEVICES}
        return {k: signs.get(k, 1) * self._point_mw * power + 0.0 for k, power in parts.items()}

    def _table(self, conditions: Conditions) -> pd.DataFrame:
        parts = self.parts(conditions)
        columns = {**part_columns(parts), "net_mw": net_of(parts)}
        return pd.DataFrame({"period_start": conditions.grid.times, **columns})

"""The lines of a card that planners size on."""

from loadprism.devices.quantity import Family, Quantity

PLANNING = Family("planning", "Peaks and minimum", "", "", truth="later years", precise=0.15)
"""Tested on the user's own later years, not on synthetic sites."""
PEAK = Quantity(
    "peak_demand",
    "Peak demand",
    "In the last year, with generation removed.",
    family=PLANNING,
    is_latest=True,
)
COLD_PEAK = Quantity(
    "peak_demand_cold",
    "Peak in severe cold",
    "In a 1-in-20 cold spell, with generation removed.",
    family=PLANNING,
    is_latest=True,
)
HOT_PEAK = Quantity(
    "peak_demand_hot",
    "Peak in severe heat",
    "On a 1-in-20 summer's hottest day, with generation removed.",
    family=PLANNING,
    is_latest=True,
)
MINIMUM = Quantity(
    "minimum_net_load",
    "Minimum net load",
    "On a clear, quiet day of any season. Negative is export.",
    family=PLANNING,
    is_latest=True,
)
HEADROOMS = {
    PEAK: Quantity("headroom", "Headroom", "The site's limit, less its peak demand."),
    COLD_PEAK: Quantity(
        "headroom_cold",
        "Headroom in severe cold",
        "The site's limit, less its peak in severe cold.",
    ),
    HOT_PEAK: Quantity(
        "headroom_hot", "Headroom in severe heat", "The site's limit, less its peak in severe heat."
    ),
    MINIMUM: Quantity(
        "headroom_export",
        "Headroom for export",
        "The site's export limit, less its export at the minimum net load.",
    ),
}
METERED_PEAK = Quantity("peak_metered", "Metered peak", "The highest reading of the last year.")
SIZING = (PEAK, COLD_PEAK, HOT_PEAK, MINIMUM)

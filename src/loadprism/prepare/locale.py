"""A site's time zone and public holidays, inferred from its place where they are not given."""

import functools
from dataclasses import replace
from importlib import resources

import holidays
import tzfpy

from loadprism.network.site import Site

_STATES = {
    "AU-NSW": "Sydney Broken_Hill Lord_Howe",
    "AU-NT": "Darwin",
    "AU-QLD": "Brisbane Lindeman",
    "AU-SA": "Adelaide",
    "AU-TAS": "Hobart",
    "AU-VIC": "Melbourne",
    "AU-WA": "Perth Eucla",
    "CA-AB": "Edmonton",
    "CA-BC": "Vancouver Creston Dawson_Creek Fort_Nelson",
    "CA-MB": "Winnipeg",
    "CA-NB": "Moncton",
    "CA-NL": "St_Johns Goose_Bay",
    "CA-NS": "Halifax Glace_Bay",
    "CA-ON": "Toronto Atikokan",
    "CA-SK": "Regina Swift_Current",
}
"""The cities that name their time zones. These countries' national calendars hold few holidays."""


def localised(site: Site) -> tuple[Site, tuple[str, ...]]:
    """The site with its zone and holidays filled in, and a note on each inference."""
    notes = []
    if site.timezone is None:
        site = replace(site, timezone=_zone_at(site))
        notes.append(f"Time zone {site.timezone} was inferred from the site's place.")
    if site.holidays is None and site.kind == "substation":
        site = replace(site, holidays=_holidays_at(site))
        notes.append(
            f"Holidays of {site.holidays} were inferred from the site's place."
            if site.holidays
            else "No public holidays are known for the site's place, so none are modelled."
        )
    return site, tuple(notes)


def _zone_at(site: Site) -> str:
    return tzfpy.get_tz(site.longitude, site.latitude) or "UTC"


def _holidays_at(site: Site) -> str | None:
    country = _countries().get(_zone_at(site))
    if country == "GB":
        # Britain's national calendar lacks Easter Monday and the summer bank holidays.
        if site.longitude < -5.4 and 54 < site.latitude < 55.28:
            return "GB-NIR"
        border = min(55.8, 54.98 + 0.75 * max(site.longitude + 3.05, 0.0))
        galloway = site.longitude < -3.7 and site.latitude > 54.6
        return "GB-SCT" if site.latitude > border or galloway else "GB-ENG"
    city = _zone_at(site).rpartition("/")[2]
    if city == "Toronto" and site.longitude > -74.4:
        return "CA-QC"
    for state, cities in _STATES.items():
        if state[:2] == country and city in cities.split():
            return state
    return country if country and hasattr(holidays, country) else None


@functools.cache
def _countries() -> dict[str, str]:
    """Each time zone's country, from the IANA database."""
    table = resources.files("tzdata").joinpath("zoneinfo/zone.tab").read_text("utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    return {row[2]: row[0] for row in rows}

"""The largest input that is read. Each limit is well above what a network operator brings."""

SITES = 20_000
COLUMNS = 20_000
POWER_YEARS, WEATHER_YEARS = 40, 100
"""From the first row of a site or place to its last."""
FIRST_YEAR, LAST_YEAR = 1940, 2099
UNPACKED_BYTES = 500_000_000
"""A workbook or a ZIP is read whole, unlike CSV and Parquet."""
WORKBOOK_CELLS = 50_000_000
JSON_BYTES = 200_000_000

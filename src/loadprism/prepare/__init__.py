"""A site's readings, weather, calendar and sun on one regular grid."""

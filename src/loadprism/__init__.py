"""Split a substation's net power into demand, heating and hidden generation, and forecast it."""

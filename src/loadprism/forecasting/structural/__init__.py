"""The structural forecaster: a convex fit, a tracker of its errors, and uncertain weather."""

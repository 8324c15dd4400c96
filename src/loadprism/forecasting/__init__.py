"""Forecasters, outage scenarios, scores and the backtest."""

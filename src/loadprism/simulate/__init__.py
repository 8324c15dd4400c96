"""Synthetic sites and networks whose truth is known, for the study, the demo and the tests."""

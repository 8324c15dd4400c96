"""Estimates and the gate's verdict, as the rows of a card."""

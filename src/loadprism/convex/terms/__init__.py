"""The terms of demand. A model is a list of them and of devices."""

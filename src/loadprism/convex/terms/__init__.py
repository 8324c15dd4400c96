"""The terms of net power. A model is a list of them."""

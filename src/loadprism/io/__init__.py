"""Readers into the vocabulary, atomic writers and the Open-Meteo client."""

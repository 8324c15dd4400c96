"""Weather from any provider, as one frame per place in the vocabulary."""

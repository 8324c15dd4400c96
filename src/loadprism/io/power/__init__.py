"""Power files in any layout, as one frame per site at the model's step."""

"""Any tabular file or frame as batches of cells, and those cells as numbers."""

"""The public functions: each maps per-site work over an executor."""

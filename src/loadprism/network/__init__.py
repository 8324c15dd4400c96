"""Sites, their tables, and the vocabulary that every other package speaks."""

"""What sites tell each other: expected readings, transfers and the shared sky."""

"""From what a table says about time to UTC periods."""

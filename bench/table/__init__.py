"""The whole table: `python -m table`."""

"""The ideas that every layer shares, as plain data."""

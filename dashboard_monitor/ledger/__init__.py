"""The monitor's own tables."""

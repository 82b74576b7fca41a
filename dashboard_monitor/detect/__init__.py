"""Pure functions from history and rules to flags."""

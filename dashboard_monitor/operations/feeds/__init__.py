"""What date columns tell of the feeds behind a dashboard: where their rows end, and if they stopped."""

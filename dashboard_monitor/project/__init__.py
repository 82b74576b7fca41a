"""A project's `monitor.yaml` and `rules/`, as validated models."""

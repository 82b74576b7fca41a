"""Telling viewers: the status table, and the banner that shows it on a dashboard."""

"""Dashboards as the rest of the monitor sees them, whichever product they come from."""

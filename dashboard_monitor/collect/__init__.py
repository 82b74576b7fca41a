"""Profiles, KPI values and slices, computed by the warehouse. No collector imports another."""

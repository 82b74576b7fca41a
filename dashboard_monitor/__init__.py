"""Gate gold tables, recompute Databricks AI/BI dashboards, and flag wrong numbers."""

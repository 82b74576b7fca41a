"""Databricks AI/BI dashboards: their files, bundles and workspace. Nothing else knows their JSON."""

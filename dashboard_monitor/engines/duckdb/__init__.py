"""Embedded DuckDB, made to answer as Databricks does."""

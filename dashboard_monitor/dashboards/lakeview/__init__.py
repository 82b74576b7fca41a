"""A Databricks AI/BI dashboard's JSON, as a typed model."""

"""Names, literals and parsing of Databricks SQL."""

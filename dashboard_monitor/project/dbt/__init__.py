"""A dbt project's models and tests, as tables and checks."""

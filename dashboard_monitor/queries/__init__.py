"""Plans of what widgets compute, and the Databricks SQL statements that compute many at once.

A dataset's SQL is edited token by token and never printed from a syntax tree, so the warehouse runs
what its author wrote. Compiled SQL does not depend on the clock until `clock.pin` sets it.
"""

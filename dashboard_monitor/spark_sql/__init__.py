"""Databricks SQL to the DuckDB SQL that gives the same answer.

One walk over the syntax tree resolves each name, works out each expression's Databricks type, and writes
DuckDB SQL for that type. No text of the query is copied through: whatever has no entry in the tables of
syntax (`scope.Syntax`) or of functions (`functions.registry`) is refused.
"""

from . import expressions, functions, queries, subqueries  # noqa: F401
from .translation import Translation
from .translator import Translator

__all__ = ["Translation", "Translator"]

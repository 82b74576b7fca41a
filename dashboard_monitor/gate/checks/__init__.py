"""The kinds of check, one to a file, and what a project needs to write its own."""

from dashboard_monitor.gate.checks.base import Check, CheckSettings
from dashboard_monitor.gate.checks.entries import TILE_GATE, checks_of, checks_on_load, read_checks
from dashboard_monitor.gate.checks.offenders import OffenderCheck, RowCheck
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck, outcome_of
from dashboard_monitor.sql.syntax import quote_name, quote_text

__all__ = [
    "TILE_GATE",
    "Check",
    "CheckSettings",
    "OffenderCheck",
    "RowCheck",
    "TableUnderCheck",
    "checks_of",
    "checks_on_load",
    "outcome_of",
    "quote_name",
    "quote_text",
    "read_checks",
]

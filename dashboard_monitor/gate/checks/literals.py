"""Values from `monitor.yaml`, written as SQL."""

from datetime import date, datetime

from dashboard_monitor.sql.syntax import quote_text


def literal(value: object) -> str:
    if isinstance(value, date):
        return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'} '{value}'"
    return quote_text(value) if isinstance(value, str) else str(value).upper()

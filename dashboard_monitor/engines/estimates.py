"""Asking an engine's planner how large a result would be, where asking costs next to nothing."""

from typing import Protocol, runtime_checkable

from dashboard_monitor.engines.interface import DEFAULT_SESSION, Session


@runtime_checkable
class Estimates(Protocol):
    """A SQL warehouse has none, as there even a DESCRIBE is a statement to wait and pay for."""

    def estimated_rows(self, sql: str, session: Session = DEFAULT_SESSION) -> int | None:
        """From the tables' statistics, without reading a row. None if the planner does not say."""

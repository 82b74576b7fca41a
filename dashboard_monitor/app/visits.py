"""What a page is given: the project as it is on disk now, the ledger, and who is asking."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request, Response

from dashboard_monitor.app.access import Access
from dashboard_monitor.app.rendering import render
from dashboard_monitor.ledger.incidents import latest_night
from dashboard_monitor.ledger.interface import Ledger, Partition, R
from dashboard_monitor.ledger.records.base import Record
from dashboard_monitor.project.folder import Project, load_project


@dataclass(frozen=True)
class Site:
    folder: Path
    ledger: Ledger
    access: Access
    dagster_url: str
    """Where Dagster's UI is, unless routing.yaml says."""


class _Remembering:
    """Asks each question once, until something is written: on Delta a statement takes about a second."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._answers: dict[object, list[Any]] = {}

    def replace(self, *partitions: Partition) -> None:
        self._answers.clear()
        self._ledger.replace(*partitions)

    def append(self, rows: Sequence[Record]) -> None:
        if rows:
            self._answers.clear()
            self._ledger.append(rows)

    def select(
        self, table: type[R], since: date | None = None, until: date | None = None, /, **where: str | Collection[str]
    ) -> list[R]:
        terms = frozenset(
            (name, given if isinstance(given, str) else frozenset(given)) for name, given in where.items()
        )
        if (question := (table, since, until, terms)) not in self._answers:
            self._answers[question] = self._ledger.select(table, since, until, **where)
        return list(self._answers[question])


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.person: str = request.state.person
        self.ledger: Ledger = _Remembering(self.site.ledger)

    @cached_property
    def project(self) -> Project:
        return load_project(self.site.folder)

    @cached_property
    def night(self) -> date | None:
        return latest_night(self.ledger)

    def forget(self) -> None:
        """After something has written to the ledger by another way."""
        self.ledger = _Remembering(self.site.ledger)

    def show(self, template: str, status: int = 200, /, **context: object) -> Response:
        return render(self.request, template, status, **context)


Visiting = Annotated[Visit, Depends()]

"""What a page is given: the project as it is on disk now, the ledger, and who is asking."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response

from dashboard_monitor.app.access import Access
from dashboard_monitor.app.rendering import Notice, render
from dashboard_monitor.app.tasks import Tasks
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.gate.trial import Trial
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import last_evaluated, latest_night
from dashboard_monitor.ledger.remembering import RememberingLedger
from dashboard_monitor.night.backtests import Backtest
from dashboard_monitor.project.folder import Project, load_project

_EARLIEST = date(1900, 1, 1)


@dataclass(frozen=True)
class Site:
    folder: Path
    ledger: Ledger
    access: Access
    dagster_url: str
    """Where Dagster's UI is, unless routing.yaml says."""
    backtests: Tasks[tuple[Backtest, Backtest]] = field(default_factory=Tasks)
    releases: Tasks[Notice] = field(default_factory=Tasks)
    trials: Tasks[Trial] = field(default_factory=Tasks)
    answers: Tasks[str] = field(default_factory=Tasks)


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.person: str = request.state.person
        self.ledger = RememberingLedger(self.site.ledger)

    @cached_property
    def project(self) -> Project:
        return load_project(self.site.folder)

    @cached_property
    def night(self) -> date | None:
        return latest_night(self.ledger)

    @cached_property
    def dashboards(self) -> Sequence[Dashboard]:
        return load_dashboards(self.project).readable

    def night_asked(self, asked: date | None) -> date:
        """The latest, unless another is asked for. No page looks beyond the last night that was run."""
        if self.night is None:
            raise HTTPException(404, "No night has been evaluated yet.")
        return min(max(asked or self.night, _EARLIEST), last_evaluated(self.ledger) or self.night)

    def show(self, template: str, status: int = 200, /, **context: object) -> Response:
        return render(self.request, template, status, **context)


Visiting = Annotated[Visit, Depends()]

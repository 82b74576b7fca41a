"""The options of the commands that compute straight from dashboard files, and what they resolve to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.loading import read_file
from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import InputError
from dashboard_monitor.night.deadlines import project_time
from dashboard_monitor.project.connections import WarehouseSettings
from dashboard_monitor.project.folder import Project, load_project
from dashboard_monitor.project.metrics import GovernedMetrics
from dashboard_monitor.project.settings import Settings

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Exported .lvdash.json files.")]
DuckDB = Annotated[Path | None, typer.Option("--duckdb", metavar="DB", help="The DuckDB file to read.")]
ProjectOption = Annotated[
    Path | None, typer.Option("--project", metavar="DIR", help="Use this project's warehouse and settings.")
]
Now = Annotated[str | None, typer.Option("--now", metavar="TIME", help="The viewer's clock, such as 2026-03-15T06:00.")]
Variables = Annotated[list[str] | None, typer.Option("--var", metavar="NAME=VALUE", help="Fills ${NAME} and {NAME}.")]
SliceBy = Annotated[
    list[str] | None, typer.Option("--slice-by", metavar="COLUMN", help="Also by each value of this column.")
]
OnlySql = Annotated[bool, typer.Option("--sql", help="Only compile, to Databricks SQL.")]


@dataclass(frozen=True)
class Workbench:
    project: Project
    has_warehouse: bool
    now: datetime

    def read(self, files: Sequence[Path]) -> list[Dashboard]:
        return [read_file(file, self.project.settings.variables) for file in files]

    def refuse_hidden(self, slice_by: Sequence[str] | None) -> None:
        if secret := next(filter(self.project.settings.profile.hidden.covers, slice_by or ()), None):
            raise InputError(f"{secret} is in profile.hide_values, so it cannot be in --slice-by")

    @contextmanager
    def runner(self) -> Iterator[Runner]:
        if not self.has_warehouse:
            raise InputError("name a warehouse with --duckdb DB or --project DIR")
        with reading(self.project) as warehouse:
            yield Runner(warehouse, self.now)


def workbench(
    duckdb: Path | None,
    folder: Path | None,
    now: str | None,
    variables: Sequence[str] | None,
    *,
    only_sql: bool = False,
) -> Workbench:
    """Options on the command line win over the project's settings."""
    if only_sql and duckdb:
        raise InputError("--sql only compiles, so it takes no --duckdb")
    warehouse = WarehouseSettings(duckdb=(duckdb or Path()).expanduser().absolute())
    project = (
        load_project(folder)
        if folder
        else Project(Path.cwd(), Settings(warehouse=warehouse, dashboards=("*",)), (), GovernedMetrics())
    )
    changes: dict[str, object] = {"variables": project.settings.variables | assignments(variables)}
    settings = project.settings.model_copy(update=changes | ({"warehouse": warehouse} if duckdb else {}))
    return Workbench(replace(project, settings=settings), bool(duckdb or folder), _clock(now, settings))


def assignments(variables: Sequence[str] | None) -> dict[str, str]:
    return dict(map(_assignment, variables or ()))


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise InputError(f"--var takes NAME=VALUE, not {text!r}")
    return name, value


def _clock(text: str | None, settings: Settings) -> datetime:
    try:
        moment = datetime.fromisoformat(text) if text else project_time(settings, datetime.now(UTC))
    except ValueError:
        raise InputError(f"--now takes a time such as 2026-03-15T06:00, not {text!r}") from None
    return moment.astimezone(settings.timezone) if moment.tzinfo else moment.replace(tzinfo=settings.timezone)

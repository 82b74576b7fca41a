"""Writing a new project's files. Nothing that is already there is replaced."""

import io
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.loading import file_name, name_of_file, read_file
from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.engines.duckdb.reader import open_reader
from dashboard_monitor.errors import InputError
from dashboard_monitor.lineage.tables import declared_name
from dashboard_monitor.operations.init import proposals
from dashboard_monitor.operations.init.survey import Survey, survey_warehouse
from dashboard_monitor.operations.schemas import write_schemas
from dashboard_monitor.project.connections import WarehouseSettings
from dashboard_monitor.project.dbt.declared import Declared
from dashboard_monitor.project.dbt.models import read_dbt
from dashboard_monitor.project.folder import SETTINGS_FILE
from dashboard_monitor.project.settings import Deployment


@dataclass(frozen=True)
class Started:
    survey: Survey
    slice_by: list[str]
    metrics: dict[str, dict[str, Any]]
    tables: dict[str, dict[str, Any]]
    dbt: Declared = field(default_factory=Declared)
    holidays: str | None = None


def start_project(
    folder: Path, files: Sequence[Path], duckdb: Path | None, variables: Mapping[str, str], manifest: Path | None = None
) -> Started:
    if (folder / SETTINGS_FILE).exists():
        raise InputError(f"{folder} is already a project: it has a {SETTINGS_FILE}")
    copies = _destinations(folder / "dashboards", files)
    started = _propose([read_file(file, variables) for file in files], duckdb, Deployment(variables=dict(variables)))
    if manifest:
        started = _with_dbt(started, read_dbt(manifest, WarehouseSettings(duckdb=duckdb or Path())))
    settings = {
        "warehouse": {"duckdb": os.path.relpath(duckdb.resolve(), folder.resolve()) if duckdb else "warehouse.duckdb"},
        "dashboards": [f"dashboards/{file_name('*')}"],
        "dbt": manifest and {"manifest": os.path.relpath(manifest.resolve(), folder.resolve())},
        "variables": dict(variables),
        "slice_by": started.slice_by,
        "holidays": started.holidays,
        "tables": started.tables,
    }
    try:
        for made in ("dashboards", "rules"):
            (folder / made).mkdir(parents=True, exist_ok=True)
        for copy, file in copies.items():
            if not copy.exists():
                shutil.copyfile(file, copy)
        write_schemas(folder / ".schemas")
        _write_new(folder / ".gitignore", ".monitor/\n*.duckdb\n*.duckdb.wal\n")
        note = "Tiles with any of a metric's titles must agree. Remove those that only share a name."
        metrics = _yaml({"metrics": started.metrics}, "../.schemas/metrics", note)
        # An entry that is pasted under an empty `{}` would be invalid.
        _write_new(folder / "rules" / "metrics.yaml", metrics.replace("\nmetrics: {}\n", "\nmetrics:\n"))
        note = "The slice columns and checks are proposals, made from today's dashboards and data."
        _write_new(folder / SETTINGS_FILE, _yaml({k: v for k, v in settings.items() if v}, ".schemas/monitor", note))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    return started


def _with_dbt(started: Started, dbt: Declared) -> Started:
    """The manifest is read on every run, so its tables are not copied, and need no proposals."""
    own = {name: entry for name, entry in started.tables.items() if declared_name(dbt.tables, name) not in dbt.tables}
    return replace(started, tables=own, dbt=dbt)


def _destinations(folder: Path, files: Sequence[Path]) -> dict[Path, Path]:
    copies: dict[Path, Path] = {}
    for file in files:
        copy = folder / file_name(name_of_file(file))
        if copy in copies or (copy.exists() and copy.resolve() != file.resolve()):
            raise InputError(f"{file} would replace {copies.get(copy, copy)}: rename one of them")
        copies[copy] = file
    return copies


def _propose(dashboards: list[Dashboard], duckdb: Path | None, deployment: Deployment) -> Started:
    survey, holidays = Survey(dashboards), None
    if duckdb:
        with open_reader(duckdb) as warehouse:
            runner = Runner(warehouse, datetime.now(UTC))
            survey = survey_warehouse(dashboards, deployment, runner)
            holidays = proposals.holidays(survey.tables, runner)
    slice_by, metrics = proposals.slice_columns(dashboards, survey.datasets), proposals.governed_metrics(dashboards)
    return Started(survey, slice_by, metrics, proposals.starter_checks(survey.tables), holidays=holidays)


def _yaml(content: Mapping[str, Any], schema: str, note: str) -> str:
    writer, text = YAML(), io.StringIO()
    writer.default_flow_style = None
    writer.indent(sequence=4, offset=2)
    writer.dump(content, text)
    return f"# yaml-language-server: $schema={schema}.schema.json\n# {note}\n{text.getvalue()}"


def _write_new(path: Path, text: str) -> None:
    if not path.exists():
        path.write_text(text, "utf-8")

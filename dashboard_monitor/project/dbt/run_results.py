"""How dbt's latest attempt to build each model ended, from the results that it leaves beside its manifest."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import AliasPath, BaseModel, Field, ValidationError

from dashboard_monitor.errors import InputError
from dashboard_monitor.project.dbt.manifest import read_manifest

_BUILDING = ("run", "build", "retry", "seed", "snapshot")
"""`dbt compile` reports a success too, and builds nothing."""


class Attempt(NamedTuple):
    status: str
    ended_at: datetime
    """In UTC, as the ledger's times are."""


class Attempts(NamedTuple):
    by_node: dict[str, Attempt]
    overwritten_by: str | None = None
    """A command that builds nothing, if its results are where those of a build would be."""


class _NodeResult(BaseModel):
    unique_id: str
    status: str


class _RunResults(BaseModel):
    command: str = Field("run", validation_alias=AliasPath("args", "which"))
    ended_at: datetime = Field(validation_alias=AliasPath("metadata", "generated_at"))
    results: list[_NodeResult]


def latest_attempts(manifest: Path, nodes: Collection[str]) -> Attempts:
    """Results from before the manifest are left out, as dbt may since have run somewhere else."""
    parsed_at, attempts = read_manifest(manifest).metadata.generated_at, dict[str, Attempt]()
    beside = list(manifest.parent.glob("run_results.json"))
    # dagster-dbt gives each invocation a folder of its own.
    files = [*beside, *manifest.parent.glob("*/run_results.json")]
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns, reverse=True):
        run = _read(file)
        if parsed_at and run.ended_at < parsed_at:
            break
        ended_at = run.ended_at.astimezone(UTC).replace(tzinfo=None)
        for each in run.results:
            if run.command in _BUILDING and each.unique_id in nodes:
                attempts.setdefault(each.unique_id, Attempt(each.status, ended_at))
        if len(attempts) == len(nodes):
            break
    command = _read(beside[0]).command if beside and len(attempts) < len(nodes) else None
    return Attempts(attempts, None if command in _BUILDING else command)


def _read(file: Path) -> _RunResults:
    try:
        return _RunResults.model_validate_json(file.read_bytes())
    except (OSError, ValidationError) as error:
        raise InputError(f"{file} cannot be read as the results of a dbt run: run dbt again, or remove it") from error

"""Staged rows that dbt left behind. They pass their own checks, but were not built from the sources as they are now."""

from collections.abc import Collection, Iterator
from datetime import datetime

from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import objection
from dashboard_monitor.model.gate import Build
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import TRIPPED, Stage
from dashboard_monitor.project.dbt.run_results import latest_attempts


def leftovers(gate: Gate, builds: Collection[Build]) -> Iterator[Result]:
    """Objections to these copies of dbt's staged tables."""
    project = gate.project
    if not (builds and project.settings.dbt):
        return
    nodes = {project.dbt.nodes[build.table]: build for build in builds}
    attempts = latest_attempts(project.path(project.settings.dbt.manifest), nodes)
    for node, build in nodes.items():
        staged, attempt = project.dbt.staged[build.table], attempts.get(node)
        if attempt and attempt.status != "success":
            reason = f"dbt did not build {staged}: its last result is {attempt.status}. Run dbt, then publish again"
            yield objection(gate, build.table, reason)
        elif failure := _mended_since(gate, build, attempt.ended_at if attempt else datetime.min):
            reason = (
                f"{staged} has the rows that it had while {failure.rule} failed on {failure.table}, "
                "and dbt is not known to have built it since. Run dbt, then publish again"
            )
            yield objection(gate, build.table, reason)


def _mended_since(gate: Gate, build: Build, rebuilt_at: datetime) -> Result | None:
    """A failure in a source, as it was when these same rows were offered before."""
    offered = gate.ledger.select(Build, table=build.table, version=build.version)
    sources = {source for each in offered if each.built_at > rebuilt_at for source in each.inputs.items()}
    gone = {(name, version) for name, version in sources - set(build.inputs.items()) if version}
    if not gone or gate.warehouse.version(build.table) == build.version:
        return None
    tripped = gate.ledger.select(Result, stage=Stage.GATE, outcome=TRIPPED, version=[version for _, version in gone])
    return next((each for each in tripped if each.shuts_gate and (each.table, each.version) in gone), None)

"""Staged rows that another tool left behind. They pass their own checks, but are older than their sources."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime

from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import objection
from dashboard_monitor.model.gate import Build, Progress, Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import TRIPPED, Stage
from dashboard_monitor.project.dbt.run_results import Attempts, latest_attempts
from dashboard_monitor.sql.names import same_table

_Versions = Collection[tuple[str, str]]
"""Tables, each with a version of its rows."""


def leftovers(gate: Gate, staged: Mapping[str, str], builds: Mapping[str, Build]) -> Iterator[Result]:
    """`staged` maps each table to where the tool put its rows, and `builds` to the gate's copy of them."""
    project = gate.project
    nodes = {
        name: project.dbt.nodes[name]
        for name, source in staged.items()
        if name in project.dbt.staged and same_table(source, project.dbt.staged[name])
    }
    dbt = Attempts({})
    if nodes and project.settings.dbt:
        dbt = latest_attempts(project.path(project.settings.dbt.manifest), nodes.values())
    for name, source in staged.items():
        reason = (
            _left_by_dbt(gate, builds[name], source, dbt, nodes[name])
            if name in nodes
            else _left_by_another(gate, builds[name], source)
        )
        if reason:
            yield objection(gate, name, reason)


def _left_by_another(gate: Gate, build: Build, source: str) -> str | None:
    failure = _mended_since(gate, build, _former_sources(gate, build))
    return failure and f"{source} {failure}. Build it again and publish, or release it if its rows are right"


def _left_by_dbt(gate: Gate, build: Build, source: str, dbt: Attempts, node: str) -> str | None:
    attempt = dbt.by_node.get(node)
    if attempt and attempt.status != "success":
        return f"dbt did not build {source}: its last result is {attempt.status}. Run dbt, then publish again"
    former = _former_sources(gate, build, attempt.ended_at if attempt else datetime.min)
    if failure := _mended_since(gate, build, former):
        return f"{source} {failure}, and dbt is not known to have built it since. Run dbt, then publish again"
    if former and not attempt and dbt.overwritten_by and not _was_published_from_the_same(gate, build):
        return (
            f"{source} has the rows that it had before {min(former)[0]} changed, and `dbt {dbt.overwritten_by}` has "
            "overwritten the results that would show it was built since. Give that command its own --target-path, "
            "run dbt, then publish again"
        )
    return None


def _former_sources(gate: Gate, build: Build, rebuilt_at: datetime = datetime.min) -> _Versions:
    """The sources that have changed, as they were when these same rows were offered before."""
    offered = gate.ledger.select(Build, table=build.table, version=build.version) if build.inputs else []
    sources = {source for each in offered if each.built_at > rebuilt_at for source in each.inputs.items()}
    return {(name, version) for name, version in sources - set(build.inputs.items()) if version}


def _was_published_from_the_same(gate: Gate, build: Build) -> bool:
    """Whether these rows are already known to go with the sources as they are now."""
    offers = gate.ledger.select(Build, table=build.table, version=build.version)
    copies = [each.written_to for each in offers if each.inputs == build.inputs]
    return bool(gate.ledger.select(Publication, table=build.table, copy=copies, progress=Progress.DONE))


def _mended_since(gate: Gate, build: Build, former: _Versions) -> str | None:
    """Words for a failure that one of those sources had."""
    if not former:
        return None
    tripped = gate.ledger.select(Result, stage=Stage.GATE, outcome=TRIPPED, version=[version for _, version in former])
    failure = next((each for each in tripped if each.shuts_gate and (each.table, each.version) in former), None)
    if failure is None or gate.warehouse.version(build.table) == build.version:
        return None
    return f"has the rows that it had while {failure.rule} failed on {failure.table}"

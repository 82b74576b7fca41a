"""Which tables are published together, and the order of a night's steps."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from enum import Enum, auto
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.checks import read_checks
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.lineage.paths import reachable
from dashboard_monitor.lineage.tables import Medallion, MedallionTable
from dashboard_monitor.lineage.views import known_views
from dashboard_monitor.project.folder import Project


class Verb(Enum):
    BUILD = auto()
    AUDIT = auto()
    PUBLISH = auto()


class Step(NamedTuple):
    verb: Verb
    table: str
    """For a publish, the first of the tables that go together."""


def named_by_checks(project: Project, medallion: Medallion) -> dict[str, set[str]]:
    """The tables and views that each table's checks name."""
    return {
        name: {table.lower() for check in checks for table in check.other_tables(project.settings.variables)}
        for name, checks in read_checks(project, medallion.values()).items()
    }


def checked_against(project: Project, medallion: Medallion) -> dict[str, set[str]]:
    """The other tables that each table's checks read, themselves or through views."""
    lineage = Lineage(medallion, known_views(project))
    return {name: lineage.read_by(named) - {name} for name, named in named_by_checks(project, medallion).items()}


def grouped(project: Project, medallion: Medallion, ties: Iterable[Collection[str]]) -> Medallion:
    """Staged tables in one tie go together, and so do any that could otherwise only wait for each other."""
    staged = [name for name, table in medallion.items() if table.is_staged]
    against = checked_against(project, medallion)
    needs = {name: {*table.upstream, *against[name]} for name, table in medallion.items()}
    for tie in ties:
        for name in set(tie).intersection(staged):
            needs[name].update(set(tie).intersection(staged))
    groups = {name: replace(medallion[name], together=_circle(needs, name, staged)) for name in staged}
    return _with_waits(medallion | groups, against)


def checked_together(medallion: Medallion) -> list[tuple[str, ...]]:
    """Tables whose checks read each other are checked in one step. Any other is by itself."""
    waits = {name: table.checked_after for name, table in medallion.items()}
    return list(dict.fromkeys(_circle(waits, name, medallion) for name in medallion))


def held_with(medallion: Medallion, name: str) -> list[str]:
    """What cannot move while this table fails: those built from it, checked against it or published with it."""
    checkers = {each: [t.name for t in medallion.values() if each in t.checked_after] for each in medallion}
    stops = {}
    for each, table in medallion.items():
        unchecked = reachable(checkers, each)
        built = (t.name for t in medallion.values() if t.is_built and unchecked.intersection(t.upstream))
        stops[each] = {*table.together, *built, *(other for other in unchecked if medallion[other].is_staged)}
    stopped = reachable(stops, name)
    return [each for each in medallion if each in stopped and each != name]


def ready_after(table: MedallionTable, reader: MedallionTable) -> Step:
    """The step after which `reader` may read tonight's `table`. Within a group, it reads the staged copy."""
    if table.is_staged and table.name not in reader.together:
        return Step(Verb.PUBLISH, table.together[0])
    return Step(Verb.AUDIT, table.name)


def _circle(edges: Mapping[str, Collection[str]], name: str, among: Iterable[str]) -> tuple[str, ...]:
    """Those that it reaches, and that reach it."""
    reached = reachable(edges, name)
    return tuple(other for other in among if other in reached and name in reachable(edges, other))


def _prerequisites(medallion: Medallion) -> dict[Step, set[Step]]:
    """A step runs only if these have passed."""
    needs: dict[Step, set[Step]] = {}
    for name, table in medallion.items():
        sources = {ready_after(medallion[up], table) for up in table.upstream if up in medallion}
        needs[Step(Verb.AUDIT, name)] = {Step(Verb.BUILD, name)} if table.is_built else set()
        if table.is_built:
            needs[Step(Verb.BUILD, name)] = sources
        if table.is_staged:
            needs[Step(Verb.PUBLISH, table.together[0])] = {Step(Verb.AUDIT, each) for each in table.together}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        tables = " -> ".join(dict.fromkeys(step.table for step in error.args[1]))
        raise InputError(f"tables that must be published together wait for each other: {tables}") from error
    return needs


def _with_waits(medallion: Medallion, against: Mapping[str, Collection[str]]) -> Medallion:
    """A check waits for each table that it reads, unless that table can only be written after the check."""
    needs, tables = _prerequisites(medallion), {}
    for name, table in medallion.items():
        audit, waits = Step(Verb.AUDIT, name), []
        for other in (medallion[each] for each in sorted(against[name]) if each in medallion):
            ready = ready_after(other, table)
            writes = (step for step in reachable(needs, ready) if step.verb is not Verb.AUDIT)
            if other.is_built and not any(audit in reachable(needs, step) for step in writes):
                needs[audit].add(ready)
                waits.append(other.name)
        tables[name] = replace(table, checked_after=tuple(waits))
    return tables

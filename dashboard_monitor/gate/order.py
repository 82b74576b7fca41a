"""Which tables are published together, and the order of a night's steps."""

from collections.abc import Collection, Iterable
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


def grouped(project: Project, medallion: Medallion, joins: Iterable[Collection[str]]) -> Medallion:
    """Staged tables in one join go together, and so do any that could otherwise only wait for each other."""
    staged = [name for name, table in medallion.items() if table.is_staged]
    against = checked_against(project, medallion)
    needs = {name: {*table.upstream, *against[name]} for name, table in medallion.items()}
    for join in joins:
        for name in set(join).intersection(staged):
            needs[name].update(set(join).intersection(staged))
    reach = {name: reachable(needs, name) for name in staged}
    return medallion | {
        name: replace(medallion[name], together=tuple(o for o in staged if o in reach[name] and name in reach[o]))
        for name in staged
    }


def held_with(medallion: Medallion, name: str) -> list[str]:
    """The tables that cannot move while this one fails: those built from it, and those published with them."""
    stops = {
        each: {*table.together, *(t.name for t in medallion.values() if t.is_built and each in t.upstream)}
        for each, table in medallion.items()
    }
    stopped = reachable(stops, name)
    return [each for each in medallion if each in stopped and each != name]


def prerequisites(medallion: Medallion) -> dict[Step, set[Step]]:
    """A step runs only if these have passed."""
    needs: dict[Step, set[Step]] = {}
    for name, table in medallion.items():
        sources = {_ready(medallion[up], table) for up in table.upstream if up in medallion}
        needs[Step(Verb.AUDIT, name)] = {Step(Verb.BUILD, name)} if table.is_built else set()
        if table.is_built:
            needs[Step(Verb.BUILD, name)] = sources
        if table.is_staged:
            needs[Step(Verb.PUBLISH, table.together[0])] = {Step(Verb.AUDIT, each) for each in table.together}
    return needs


def running_order(project: Project, medallion: Medallion) -> list[Step]:
    """Checks follow the tables that they read. Publishes come last, so that the tile gate sees the whole night."""
    after, against = prerequisites(medallion), checked_against(project, medallion)
    for name, table in medallion.items():
        audit = Step(Verb.AUDIT, name)
        for other in (medallion[each] for each in sorted(against[name]) if each in medallion):
            written = _ready(other, table) if other.is_staged else Step(Verb.BUILD, other.name)
            written = Step(Verb.BUILD, other.name) if written.verb is Verb.AUDIT else written
            if written in after and audit not in reachable(after, written):
                after[audit].add(written)
    sorter = TopologicalSorter(after)
    try:
        sorter.prepare()
    except CycleError as error:
        tables = " -> ".join(dict.fromkeys(step.table for step in error.args[1]))
        raise InputError(f"tables that must be published together wait for each other: {tables}") from error
    position = {name: index for index, name in enumerate(medallion)}
    order: list[Step] = []
    ready: list[Step] = []
    while sorter.is_active():
        ready += sorter.get_ready()
        order.append(min(ready, key=lambda step: (step.verb is Verb.PUBLISH, position[step.table])))
        ready.remove(order[-1])
        sorter.done(order[-1])
    return order


def _ready(table: MedallionTable, reader: MedallionTable) -> Step:
    """The step after which `reader` may read tonight's `table`. Within a group, it reads the staged copy."""
    if table.is_staged and table.name not in reader.together:
        return Step(Verb.PUBLISH, table.together[0])
    return Step(Verb.AUDIT, table.name)

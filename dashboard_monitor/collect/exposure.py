"""The widgets on which an edit may show one viewer the rows of another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dashboard_monitor.collect.kpis import Reading, collect_kpis
from dashboard_monitor.collect.marks import Marks, collect_marks
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.matching import match_widgets
from dashboard_monitor.dashboards.model import Chart, Compiled, Tile
from dashboard_monitor.errors import QueryError, TimedOutError
from dashboard_monitor.queries.anatomy import conjuncts
from dashboard_monitor.queries.chart_plans import ChartPlan
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.sources import depends_on_viewer
from dashboard_monitor.sql.names import same_table
from dashboard_monitor.sql.syntax import function_name, parse, show, spelling
from dashboard_monitor.sql.viewers import GROUP_FUNCTIONS, Viewer

_STRANGER = Viewer("a stranger", external_value="-1987654321", user="stranger@example.invalid")
"""Nobody's tenant. The value is a number, so that it can be compared with a column of numbers or of text."""


@dataclass(frozen=True, eq=False)
class _Widget:
    """Under one parameter set, whoever is viewing."""

    compiled: Compiled
    viewers: Viewers
    runner: Runner

    @property
    def is_private(self) -> bool:
        return self.compiled.depends_on_viewer or bool(self.filtered_tables)

    @cached_property
    def filtered_tables(self) -> set[str]:
        return set(filter(self.viewers.may_be_filtered, self.compiled.tables))

    def reads(self, table: str) -> bool:
        return any(same_table(table, own) for own in self.compiled.tables)

    @cached_property
    def conditions(self) -> Counter[str]:
        """Those that ask who is viewing."""
        return Counter(map(_unqualified, filter(depends_on_viewer, _conditions_of(self.compiled))))

    @cached_property
    def counting(self) -> str | None:
        """The SQL that counts the rows which it is computed from."""
        if isinstance(plan := self.compiled.plan, QueryError):
            return None
        where = f" WHERE {show(plan.where)}" if plan.where else ""
        return plan.source.statement(f"SELECT COUNT(*) FROM {plan.source.relation}{where}")

    @cached_property
    def rows_of_a_stranger(self) -> int | None:
        """None if that could not be learnt. A widget whose SQL is refused for everyone shows no rows."""
        if self.counting is None:
            return 0
        rows = self.compiled.seen_by(_STRANGER, (_STRANGER,)).rows
        with suppress(QueryError):
            return int(self.runner.query_alone(rows, self.counting)[0][0])
        try:
            self.runner.describe(rows)
        except QueryError as error:
            return None if isinstance(error, TimedOutError) else 0
        return None

    @cached_property
    def shows_a_stranger_values(self) -> bool:
        """An error shows nothing, and nor does the zero or the blank that no rows add up to."""
        seen = self.compiled.seen_by(_STRANGER, (_STRANGER,))
        if isinstance(seen, Tile):
            reading = collect_kpis([seen], self.runner)[seen]
            return isinstance(reading, Reading) and bool(reading.unmasked)
        assert isinstance(seen, Chart)
        found = collect_marks([seen], self.runner, 2)[seen]
        if not (isinstance(found, Marks) and isinstance(seen.plan, ChartPlan)):
            return False
        if seen.plan.counts_rows or found.is_truncated:
            return bool(found.marks)
        return any(mark.get(measure.name, True) for mark in found.marks for measure in seen.plan.measures)


def exposures(
    olds: Sequence[Compiled], news: Sequence[Compiled], viewers: Viewers, runner: Runner
) -> dict[Compiled, str]:
    """Each such widget of `news`, with why. Both are as they were compiled, for no viewer."""
    before = [_Widget(each, viewers, runner) for each in olds]
    if not any(each.is_private for each in before):
        return {}
    found = {}
    for context in {each.context for each in news}:
        earlier = {each.compiled.widget.place: each for each in before if each.compiled.context == context}
        later = [each for each in news if each.context == context]
        partners = match_widgets(earlier, [each.widget.place for each in later])
        for new in later:
            old = earlier[partners[new.widget.place]] if new.widget.place in partners else None
            if why := _why(old, _Widget(new, viewers, runner), before):
                found[new] = why
    return found


def _why(old: _Widget | None, new: _Widget, others: Sequence[_Widget]) -> str | None:
    if old and new.is_private and (lost := old.conditions - new.conditions):
        return f"its condition on the viewer, {min(lost)}, was changed or removed, so one may see another's rows"
    if old and (why := _looser(old, new)):
        return why
    # A widget that is added, drawn again or pointed elsewhere is held to how the others read the same table.
    for table in sorted(each for each in new.compiled.tables if not (old and old.reads(each))):
        readers = [each for each in others if each.reads(table)]
        if readers and all(_looser(each, new) for each in readers):
            return f"it may show any viewer rows of {table}, of which each saw only their own"
        # No stranger can be put to a row filter, so a join with this table cannot be told from a union.
        if not readers and old and old.filtered_tables and table not in new.filtered_tables:
            return f"it now reads {table} too, which has no row filter"
    return None


def _looser(old: _Widget, new: _Widget) -> str | None:
    """How `new` keeps viewers apart less than `old` does, if it may."""
    if old.is_private and not new.is_private:
        return "it no longer depends on who is viewing, so all see the same rows"
    if lost := [table for table in old.filtered_tables if not new.reads(table)]:
        return f"it no longer reads {min(lost)}, whose row filter or mask kept viewers apart"
    if not old.compiled.traits_asked:
        return None
    if not new.compiled.traits_asked:
        return "its SQL no longer asks who is viewing"
    # A condition can stay as it was and stop working, as when a join becomes an outer one.
    if new.counting != old.counting:
        if new.rows_of_a_stranger is None:
            return "it could not be tried as a viewer who has no rows of their own"
        if new.rows_of_a_stranger > max(old.rows_of_a_stranger or 0, 1):  # a total of no rows is one row
            return "a viewer who has no rows of their own would now see more"
    if new.shows_a_stranger_values and not old.shows_a_stranger_values:
        return "a viewer who has no rows of their own would now see some"
    return None


def _conditions_of(compiled: Compiled) -> Iterator[exp.Expr]:
    """What picks rows or masks values, in its dataset, its filters and its formulas."""
    plan, trees = compiled.plan, list[exp.Expr | None]()
    with suppress(QueryError):
        trees.append(parse(compiled.source.sql) if compiled.source else None)
    if not isinstance(plan, QueryError):
        yield from conjuncts(plan.where)
        trees += [plan.value, plan.target] if isinstance(plan, Plan) else plan.fields.values()
    for tree in filter(None, trees):
        for node in tree.find_all(exp.Where, exp.Having, exp.Qualify, exp.If, exp.Join):
            yield from conjuncts(node.args.get("on" if isinstance(node, exp.Join) else "this"))
        # A test can be made in one place and used in another, by its alias or as a function's argument.
        for each in tree.walk():
            if isinstance(each, exp.Predicate) or function_name(each) in GROUP_FUNCTIONS:
                yield each
            elif function_name(each) in ("IF", "IFF"):
                yield from each.expressions[:1]


def _unqualified(condition: exp.Expr) -> str:
    """Giving a table an alias changes no condition."""
    bare = condition.transform(lambda node: exp.column(node.name) if isinstance(node, exp.Column) else node)
    return spelling(bare).replace("`", "")

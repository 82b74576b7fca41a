"""What a chart, a pivot or a table computes, once its dataset is bound and its formulas are expanded."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.periods import Grain
from dashboard_monitor.queries.aggregates import aggregates_in
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.sources import Source, depends_on_viewer
from dashboard_monitor.sql.syntax import function_name, parse, show


class Measure(NamedTuple):
    name: str
    """Its field's."""
    value: exp.Expr
    form: Form
    weight: exp.Expr | None
    """How much is behind the value. None where the dataset has already aggregated its rows."""


class Axis(NamedTuple):
    """What is known of a chart's first dimension before its values are seen."""

    grain: Grain | None = None
    """The unit that it truncates to. None unless it is known to be time."""
    day: exp.Expr | None = None
    """The day of each row, which it truncates."""


@dataclass(frozen=True, eq=False)
class ChartPlan:
    source: Source
    where: exp.Expr | None
    fields: dict[str, exp.Expr]
    """What a mark is made of. With none, it is every column of the dataset."""
    is_grouped: bool
    """False if each row is a mark."""
    order_by: tuple[tuple[str, str], ...]

    # How it is watched.
    measures: tuple[Measure, ...]
    dimensions: dict[str, str]
    """The SQL of each, its axis first. Time is cut no finer than a day."""
    axis: Axis
    counts_rows: bool
    """Its marks have no key, so its one measure is their number."""
    is_top_n: bool

    @cached_property
    def keys(self) -> dict[str, str]:
        """The SQL of each field that is no aggregate."""
        return {name: show(tree) for name, tree in self.fields.items() if not aggregates_in(tree)}

    @cached_property
    def totals(self) -> list[Plan]:
        """Each measure over all the marks, as a counter would show it."""
        return [Plan(self.source, self.where, measure.value) for measure in self.measures]

    @cached_property
    def windows(self) -> list[exp.Window]:
        """The window functions behind its measures, through which one period's rows can move another's value."""
        read = {column.name.lower() for measure in self.measures for column in measure.value.find_all(exp.Column)}
        aliases = (each for each in parse(self.source.sql).find_all(exp.Alias) if each.alias.lower() in read)
        return [window for alias in aliases for window in alias.find_all(exp.Window)]

    @cached_property
    def uses_metric_view(self) -> bool:
        return any(function_name(node) == "MEASURE" for tree in self.fields.values() for node in tree.walk())

    @cached_property
    def depends_on_viewer(self) -> bool:
        trees = [*self.fields.values(), *([self.where] if self.where else [])]
        return self.source.depends_on_viewer or any(map(depends_on_viewer, trees))

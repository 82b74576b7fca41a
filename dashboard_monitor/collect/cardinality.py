"""Whether partial aggregates would be few enough to be worth making."""

from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.engines.estimates import Estimates
from dashboard_monitor.queries.partials import distinct_values_statement
from dashboard_monitor.queries.sources import Source

MOST_VALUES_GROUPED = 10_000
"""See `benchmarks.distinct_counts`. Slice columns and filters multiply the groups, so this leaves room."""


def counts_many_values(aggregates: Iterable[exp.Expr], source: Source, runner: Runner) -> bool:
    """Whether the engine expects too many values in what is counted distinctly. False if it cannot be asked."""
    if not isinstance(runner.warehouse, Estimates) or not (sql := distinct_values_statement(aggregates, source)):
        return False
    # One viewer stands for all, who must have the same statement to share it.
    typical = replace(source, viewer=source.viewers[0]) if source.viewers else source
    values = runner.warehouse.estimated_rows(typical.pin(sql, runner.now), source.session)
    return values is None or values > MOST_VALUES_GROUPED

"""Computing charts: their measures under some groupings, with one scan for all the charts of a dataset."""

from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from dashboard_monitor.collect.running import Runner, grouped
from dashboard_monitor.dashboards.model import Chart
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.queries.chart_statements import Grouping, Request, largest_statement, shared_statement
from dashboard_monitor.queries.sources import Source


class Groups(NamedTuple):
    rows: list[tuple[Row, Row]]
    """Each group's keys, and its values."""
    is_truncated: bool = False


Answer = dict[Grouping, Groups]


def collect_groups(requests: Mapping[Chart, Request], runner: Runner, limit: int) -> dict[Chart, Answer | QueryError]:
    """Of a grouping with more than `limit` groups, those with the largest first value are kept."""

    def largest(source: Source, request: Request, grouping: Grouping) -> Groups:
        rows = runner.query(source, largest_statement(request, grouping, limit + 1))
        keys, end = len(grouping), len(grouping) + len(request.values)
        return Groups([(row[:keys], row[keys:end]) for row in rows[:limit]], len(rows) > limit)

    def together(batch: Sequence[Chart]) -> list[Answer]:
        asked = tuple(requests[chart] for chart in batch)
        source = batch[0].rows
        schema = runner.describe(source)
        if any(column.is_measure for column in schema):  # a metric view takes no grouping sets
            return [{grouping: largest(source, each, grouping) for grouping in each.groupings} for each in asked]
        sql, layout = shared_statement(asked, tuple(schema), limit + 1)
        by_code = {
            rows[0][layout.grouping]: rows for rows in grouped(runner.query(source, sql), itemgetter(layout.grouping))
        }

        def groups(request: Request, grouping: Grouping, count: int, values: list[int]) -> Groups:
            rows = by_code.get(layout.code(grouping), [])
            # Spark gives no total of no rows under grouping sets, and a total may be more than a blank.
            if len(rows) > limit or not (rows or grouping):
                return largest(source, request, grouping)
            keys = [layout.keys[key] for key in grouping]
            own = (row for row in rows if row[count] or not grouping)
            return Groups([(tuple(row[at] for at in keys), tuple(row[at] for at in values)) for row in own])

        return [
            {grouping: groups(request, grouping, count, values) for grouping in request.groupings}
            for request, count, values in zip(asked, layout.rows, layout.values, strict=True)
        ]

    runner.describe_ahead(chart.rows for chart in requests)
    batches = grouped(requests, lambda chart: chart.rows)
    answers = runner.each(lambda batch: runner.together_or_apart(batch[0].rows, batch, together), batches)
    return dict(zip(chain(*batches), chain(*answers), strict=True))

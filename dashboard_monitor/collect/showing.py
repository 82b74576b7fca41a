"""Whether each widget computes, and what it shows in a few words."""

from collections.abc import Sequence
from dataclasses import dataclass

from dashboard_monitor.collect.charts import collect_groups
from dashboard_monitor.collect.kpis import collect_kpis
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.watches import ChartWatch
from dashboard_monitor.dashboards.model import Chart, Compiled, Tile
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.wording import counted
from dashboard_monitor.queries.chart_plans import ChartPlan


@dataclass(frozen=True)
class Shown:
    compiled: Compiled
    error: QueryError | None
    words: str

    @property
    def computes(self) -> bool:
        return self.error is None

    def __str__(self) -> str:
        return "an error" if self.error else self.words


def collect_shown(widgets: Sequence[Compiled], runner: Runner, limit: int) -> list[Shown]:
    """A chart is computed as it is each night, so none of a table's rows are fetched."""
    tiles, charts = (
        [each for each in widgets if isinstance(each, Tile)],
        [each for each in widgets if isinstance(each, Chart)],
    )
    shown = [
        Shown(tile, reading, "")
        if isinstance(reading, QueryError)
        else Shown(tile, None, display(reading.value, tile.format))
        for tile, reading in collect_kpis(tiles, runner).items()
    ]
    plans = dict.fromkeys(chart.plan for chart in charts if isinstance(chart.plan, ChartPlan))
    watches = {plan: ChartWatch(plan, {}, {}) for plan in plans}
    requests = {chart: watches[chart.plan].request for chart in charts if isinstance(chart.plan, ChartPlan)}
    answers = collect_groups(requests, runner, limit)
    for chart in charts:
        answer = answers.get(chart, chart.plan)
        shown.append(
            Shown(chart, answer, "") if isinstance(answer, QueryError) else Shown(chart, None, _size(chart, answer))
        )
    return shown


def _size(chart: Chart, answer: object) -> str:
    assert isinstance(chart.plan, ChartPlan) and isinstance(answer, dict)
    marks = answer[tuple(chart.plan.dimensions.values())]
    if chart.plan.counts_rows:
        return counted(marks.rows[0][1][0], "row")
    return f"{'over ' * marks.is_truncated}{counted(len(marks.rows), 'mark')}"

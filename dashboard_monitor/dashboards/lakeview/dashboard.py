"""A Databricks AI/BI dashboard, behind the interface that the rest of the monitor knows."""

from dataclasses import dataclass, field

from dashboard_monitor.dashboards.lakeview.compiling import compile_charts, compile_counters, widget_of
from dashboard_monitor.dashboards.lakeview.datasets import default_source
from dashboard_monitor.dashboards.lakeview.model import Dataset, Document
from dashboard_monitor.dashboards.lakeview.plan_memory import PlanMemory
from dashboard_monitor.dashboards.model import Chart, Describe, Tile, Widget
from dashboard_monitor.errors import QueryError
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.queries.sources import Source


@dataclass(frozen=True)
class LakeviewDashboard:
    document: Document
    _plans: PlanMemory = field(default_factory=PlanMemory, compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.document.name

    @property
    def widgets(self) -> list[Widget]:
        return [widget_of(self.document, each) for each in self.document.widgets]

    @property
    def datasets(self) -> list[str]:
        return list(self.document.datasets)

    @property
    def parameters(self) -> set[str]:
        readable = (each for each in self.document.datasets.values() if isinstance(each, Dataset))
        return {parameter.keyword for dataset in readable for parameter in dataset.parameters}

    @property
    def filter_fields(self) -> tuple[tuple[str, str], ...]:
        return self.document.select_fields

    def dataset_title(self, dataset: str) -> str | None:
        return self.document.dataset_titles.get(dataset)

    def source(self, dataset: str, deployment: Deployment) -> Source | QueryError:
        try:
            return default_source(self.document, dataset, deployment)
        except QueryError as error:
            return error

    def tiles(self, deployment: Deployment, describe: Describe | None = None) -> list[Tile]:
        return compile_counters(self.document, deployment, describe, self._plans)

    def charts(self, deployment: Deployment, describe: Describe | None = None) -> list[Chart]:
        return compile_charts(self.document, deployment, describe, self._plans)

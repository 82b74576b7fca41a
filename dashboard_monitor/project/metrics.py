"""The shape of `rules/metrics.yaml`."""

from pydantic import Field

from dashboard_monitor.project.tables import Names
from dashboard_monitor.project.yaml_files import Strict


class Metric(Strict):
    titles: Names = Field(min_length=1)
    owner: str | None = None
    reference: str | None = None
    """A query on gold for the number that the tiles should show."""


class Metrics(Strict):
    metrics: dict[str, Metric] = {}

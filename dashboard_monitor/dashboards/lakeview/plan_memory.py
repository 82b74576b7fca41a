"""The plans that a dashboard's widgets last compiled to, since every step of a night compiles them again."""

from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from dashboard_monitor.dashboards.lakeview.calculations import Calculations
from dashboard_monitor.queries.chart_plans import ChartPlan
from dashboard_monitor.queries.plans import Plan


class _Remembered(NamedTuple):
    inputs: object
    columns_tested: Mapping[str, bool]
    plan: Plan | ChartPlan


class PlanMemory:
    def __init__(self) -> None:
        self._plans: dict[Hashable, _Remembered] = {}

    def plan(
        self, widget: Hashable, inputs: object, calculations: Calculations, make: Callable[[], Plan | ChartPlan]
    ) -> Plan | ChartPlan:
        """`inputs` is all that `make` takes from outside the dashboard, besides what `calculations` asks of columns."""
        known = self._plans.get(widget)
        if not (known and known.inputs == inputs and calculations.finds_the_same(known.columns_tested)):
            plan = make()
            known = self._plans[widget] = _Remembered(inputs, dict(calculations.columns_tested), plan)
        return known.plan

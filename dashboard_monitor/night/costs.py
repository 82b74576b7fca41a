"""Recording what a run cost, and telling what a night did."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date

from dashboard_monitor.engines.meter import Spent
from dashboard_monitor.engines.opening import meter_of
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.costs import Cost
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.folder import Project

DATASET_COSTS = "dataset costs"
"""Where a run keeps them until it ends."""

_MOST_DATASETS_NAMED = 3


def record_costs(project: Project, ledger: Ledger, night: date) -> None:
    spent, now = meter_of(project).take(), utc_now()
    totals = [Cost(date=night, purpose=purpose, recorded_at=now, **each._asdict()) for purpose, each in spent.items()]
    ledger.append([*totals, *project.keep(DATASET_COSTS, list[Cost])])


def cost_remark(ledger: Ledger, night: date) -> str | None:
    """Of all the runs that built or monitored the night."""
    costs = ledger.select(Cost, night, night)
    purposes = _totals((each for each in costs if each.dashboard is None), lambda each: each.purpose)
    if not purposes:
        return None
    statements, seconds = map(sum, zip(*purposes.values(), strict=True))
    parts = ", ".join(f"{purpose} {purposes[purpose].statements:,}" for purpose in sorted(purposes))
    remark = f"The runs for {night} have sent {counted(statements, 'statement')} ({parts}), of {seconds:,.1f} s in all."
    places = sorted(ledger.latest(Placement, ["entity"]), key=lambda each: each.recorded_at)
    labels = {(each.dashboard, each.dataset): each.dataset_label for each in places if each.widget is None}

    def name_of(cost: Cost) -> str:
        return f"{labels.get((cost.dashboard, cost.dataset), cost.dataset)} on {cost.dashboard}"

    datasets = _totals((each for each in costs if each.dashboard), name_of)
    costliest = sorted(datasets, key=lambda name: -datasets[name].seconds)[:_MOST_DATASETS_NAMED]
    named = ", ".join(f"{name} ({datasets[name].seconds:,.1f} s)" for name in costliest)
    return f"{remark} The costliest datasets: {named}." if named else remark


def _totals(costs: Iterable[Cost], name_of: Callable[[Cost], str]) -> dict[str, Spent]:
    totals: dict[str, Spent] = defaultdict(Spent)
    for each in costs:
        totals[name_of(each)] = totals[name_of(each)].plus(Spent(each.statements, each.seconds))
    return totals

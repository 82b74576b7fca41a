"""Governed metrics with their tiles side by side, and the tiles that look as if they should be governed."""

from collections import defaultdict
from collections.abc import Sequence

from fastapi import APIRouter, Response

from dashboard_monitor.app.rendering import paged
from dashboard_monitor.app.visits import Visiting
from dashboard_monitor.detect.history import is_evidence
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot
from dashboard_monitor.night.hindsight import governed_metrics, suggested_metrics
from dashboard_monitor.project.rules import FlagType

router = APIRouter()


@router.get("/metrics")
def metrics(visit: Visiting, page: int = 1) -> Response:
    project, ledger, night = visit.project, visit.ledger, visit.night
    flags = ledger.select(Flag, night, night, type=FlagType.CONSISTENCY) if night else []
    disagreeing = {(flag.dashboard, flag.page, flag.widget, flag.parameter_set): flag for flag in flags}
    governed = governed_metrics(project, ledger)
    return visit.show(
        "metrics.html",
        night=night,
        governed=governed,
        definitions=project.metrics,
        disagreeing=disagreeing,
        verdicts={
            name: "disagree" if any(tile.tile in disagreeing for tile in tiles) else _unflagged(tiles)
            for name, tiles in governed.items()
        },
        listing=paged(suggested_metrics(project, ledger), page, 20),
    )


def _unflagged(tiles: Sequence[KpiSnapshot]) -> str:
    """Having no flag is not agreement: the tiles may not have been compared, or the rule may be off."""
    if not tiles or not all(map(is_evidence, tiles)):
        return "not_evaluated"
    periods = defaultdict(list)
    for tile in tiles:
        periods[tile.parameter_set, tile.first_day, tile.last_day, tile.other_terms].append(tile)
    if len(periods) == len(tiles):
        return "nothing_to_compare"
    is_same = all(
        tile.value == alike[0].value or tile.display == alike[0].display for alike in periods.values() for tile in alike
    )
    return "agree" if is_same else "not_flagged"

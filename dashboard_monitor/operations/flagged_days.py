"""What is said of the flagged days that a dashboard still shows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from dashboard_monitor.detect.flagged_days import FlaggedDay
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import widgets_between
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.incidents import Incident
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.history import read_flagged_days


@dataclass
class DaysShown:
    """Of one incident on one dashboard."""

    incident: str
    dashboard: str
    is_wrong: bool
    """Otherwise they have not been checked."""
    days: list[FlaggedDay] = field(default_factory=list)
    widgets: list[Observation] = field(default_factory=list)

    @property
    def dates(self) -> list[date]:
        return sorted({each.day for each in self.days})

    @property
    def message(self) -> str:
        flag, look = self.days[0].flags[0], self.days[0].last_look
        state = f"{flag.name} showed {flag.display or 'no rows'} on {flag.date}"
        if look and look.outcome is Outcome.FAILED:
            state = look.message if look.date == self.widgets[0].date else f"as of {look.date}, {look.message}"
        have, titles = "have" if self.dates[1:] else "has", list(dict.fromkeys(each.title for each in self.widgets))
        return (
            f"{listed(list(map(str, self.dates)))} {have} not been {'mended' if self.is_wrong else 'checked again'}, "
            f"and {'are' if self.dates[1:] else 'is'} in {listed(titles)}: {state}. "
            f"{'Mend the rows' if self.is_wrong else 'Check the rows'}. If they are right, "
            f"`dashboard-monitor accept {self.incident} --one-off --reason TEXT`."
        )


def days_shown(ledger: Ledger, night: date, lineage: Lineage, incidents: Sequence[Incident]) -> Iterator[DaysShown]:
    """A day that was flagged that very night has just been seen to be wrong."""
    found: dict[tuple[str, str, bool], DaysShown] = {}
    days = read_flagged_days(ledger, night)
    widgets = widgets_between(ledger, night, night) if days else []
    for day in days:
        is_wrong = day.night == night or (day.last_look is not None and day.last_look.outcome is Outcome.FAILED)
        by_dashboard = defaultdict(list)
        for widget in day.widgets_covering(widgets, lineage, incidents):
            by_dashboard[widget.dashboard].append(widget)
        for dashboard, own in by_dashboard.items():
            key = day.incident, dashboard, is_wrong
            shown = found.setdefault(key, DaysShown(*key))
            shown.days.append(day)
            shown.widgets += sorted(own, key=lambda each: each.title)
    return (found[key] for key in sorted(found))

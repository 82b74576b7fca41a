"""What is said of the flagged days that a dashboard still shows."""

from dataclasses import dataclass, field
from datetime import date

from dashboard_monitor.detect.flagged_days import FlaggedDay
from dashboard_monitor.detect.widgets_showing import WidgetsShowing
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.history import read_flagged_days


@dataclass
class DaysShown:
    """On one dashboard."""

    dashboard: str
    is_wrong: bool
    """Otherwise they have not been checked."""
    days: list[FlaggedDay] = field(default_factory=list)
    """Oldest first."""
    titles: set[str] = field(default_factory=set)
    """Of the widgets that cover them."""
    about: set[Series] = field(default_factory=set)
    """One of those widgets for each viewer."""

    @property
    def incidents(self) -> list[str]:
        return list(dict.fromkeys(each.incident for each in self.days))

    @property
    def dates(self) -> list[date]:
        """Those that are known, which the day behind a flagged window is not."""
        return sorted({each.day for each in self.days if each.is_known})

    def message(self, night: date) -> str:
        flag, look, (incident, *others) = self.days[0].flags[0], self.days[0].last_look, self.incidents
        state = f"{flag.name} showed {flag.display or 'no rows'} on {flag.date}"
        if look and look.outcome is Outcome.FAILED:
            state = look.message if look.date == night else f"as of {look.date}, {look.message}"
        days = list(dict.fromkeys(each.in_words for each in sorted(self.days, key=lambda each: each.day)))
        named, (have, are) = listed(days), ("have", "are") if days[1:] else ("has", "is")
        are = are if all(each.is_known for each in self.days) else "may be"
        why = f"{look.cause} " if look and look.cause else ""
        return (
            f"{named[0].upper()}{named[1:]} {have} not been {'mended' if self.is_wrong else 'checked again'}, "
            f"and {are} in {listed(sorted(self.titles))}: {state}. "
            f"{why}{'Mend' if self.is_wrong else 'Check'} the rows. "
            f"If they are right, `dashboard-monitor accept {incident} --one-off --reason TEXT`"
            f"{f', and likewise {listed(others)}' if others else ''}."
        )


def days_shown(ledger: Ledger, widgets: WidgetsShowing) -> list[DaysShown]:
    found: dict[tuple[str, bool], DaysShown] = {}
    for day in read_flagged_days(ledger, widgets.night, oldest=widgets.oldest_day).unmended():
        # A day that was flagged that very night has just been seen to be wrong.
        is_wrong = day.night == widgets.night or bool(day.last_look and day.last_look.outcome is Outcome.FAILED)
        for group in widgets.covering(day):
            key = group[0].dashboard, is_wrong
            shown = found.setdefault(key, DaysShown(*key))
            shown.days.append(day)
            shown.titles.update(each.title for each in group)
            shown.about.add(group[0].series)
    return [found[key] for key in sorted(found)]

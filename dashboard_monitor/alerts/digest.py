"""One night's notices for one channel, as a message of bounded size, worst first."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from dashboard_monitor.alerts.notices import Kind, Link, Notice
from dashboard_monitor.model.incidents import MOST_DETAILS
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.rules import Severity

T = TypeVar("T")

_DETAILS_OF_AN_INCIDENT = 8
_LABELS = {
    Kind.OPENED: "{}",
    Kind.WORSENED: "{}, worse than before",
    Kind.REMINDER: "{}, still open",
    Kind.ESCALATED: "{}, not acknowledged",
    Kind.RESOLVED: "RESOLVED",
    Kind.SUMMARY: "SUMMARY",
    Kind.HEARTBEAT: "HEARTBEAT",
    Kind.TEST: "TEST",
}


def where_to_run(lines: Iterable[str]) -> list[str]:
    """One more line, if these suggest a command. It gives no path, as the reader's checkout may be anywhere."""
    has_commands = any("`dashboard-monitor " in line for line in lines)
    return ["Run commands in the project's folder, or name it with `--project`."] if has_commands else []


@dataclass(frozen=True)
class Entry:
    notice: Notice
    most_details: int

    @property
    def heading(self) -> str:
        alert = self.notice.alert
        return f"[{_LABELS[self.notice.kind].format(alert.severity.upper())}] {alert.title}"

    @property
    def details(self) -> Sequence[str]:
        return self.notice.alert.details[: self.most_details]

    @property
    def lines(self) -> list[str]:
        alert, kind = self.notice.alert, self.notice.kind
        more = alert.findings - 1 - len(self.details)
        days = (alert.night - alert.since).days if alert.since else 0
        facts = {
            "Cause: " if kind.is_about_an_incident and kind is not Kind.RESOLVED else "": alert.cause,
            "Viewers see: ": alert.customers_see,
            "Since: ": f"the night of {alert.since}, {counted(days, 'night')} earlier" if days > 0 else "",
            "Next: ": alert.next_step,
            "Owner: ": ", ".join(alert.owners[:3]),
            "Incident: ": alert.id if kind.is_about_an_incident else "",
        }
        cause, *rest = (text and label + text for label, text in facts.items())
        bullets = [f"• {detail}" for detail in (*self.details, *([f"and {more:,} more"] if more > 0 else []))]
        return list(filter(None, [alert.latest and f"Now: {alert.latest}", cause, *bullets, *rest]))

    @property
    def links(self) -> Sequence[Link]:
        return self.notice.alert.links


@dataclass(frozen=True)
class Digest:
    project: str
    notices: Sequence[Notice]

    @property
    def night(self) -> date:
        return self.notices[0].alert.night

    @property
    def id(self) -> str:
        """The same on every try, so that a receiver can drop a duplicate."""
        parts = [self.project, *(f"{each.number} {each.created_at}" for each in self.notices)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]

    @property
    def current(self) -> list[Notice]:
        """The last word on each incident, worst first."""
        latest = {each.alert.id: each for each in sorted(self.notices, key=lambda each: each.number)}
        return sorted(latest.values(), key=_badness)

    @property
    def headline(self) -> str:
        """It holds no text of a user's but the project's name."""
        first, current = self.notices[0], self.current
        if not first.kind.is_about_an_incident:
            return f"{self.project}: {first.kind} for {self.night}"
        counts = Counter(each.kind if each.kind is Kind.RESOLVED else each.alert.severity for each in current)
        tally = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        return f"{self.project}, night of {self.night}: {tally}"

    def fitted(self, render: Callable[[list[Entry], str], T], fits: Callable[[T], bool], most: int = 20) -> T:
        """Gives up details and then the mildest incidents. `render` also takes a footer, which may be empty."""
        current = self.current
        for shown, details in self._sizes(min(most, len(current))):
            entries, left_out = [Entry(notice, details) for notice in current[:shown]], len(current) - shown
            footer = [f"And {left_out:,} more: `dashboard-monitor status` lists all that are open."] if left_out else []
            footer += where_to_run([*(line for entry in entries for line in entry.lines), *footer])
            message = render(entries, " ".join(footer))
            if fits(message):
                break
        return message

    def _sizes(self, most: int) -> Iterator[tuple[int, int]]:
        details = _DETAILS_OF_AN_INCIDENT if self.notices[0].kind.is_about_an_incident else MOST_DETAILS
        yield from ((most, fewer) for fewer in range(details, 2, -2))
        while most:
            yield most, 2
            most = most * 4 // 5
        yield from ((1, 0), (0, 0))

    def as_text(self, most_characters: int) -> str:
        def render(entries: list[Entry], footer: str) -> str:
            paragraphs = (
                "\n".join([each.heading, *each.lines, *(f"{link.label}: {link.url}" for link in each.links)])
                for each in entries
            )
            return "\n\n".join(filter(None, [self.headline, *paragraphs, footer]))

        return self.fitted(render, lambda text: len(text) <= most_characters, most=50)


def _badness(notice: Notice) -> tuple[object, ...]:
    alert, is_over = notice.alert, notice.kind is Kind.RESOLVED
    rank = Severity.INFO.rank if is_over else alert.severity.rank
    return is_over, -rank, -alert.urgency, notice.kind is Kind.REMINDER, -alert.findings, notice.number

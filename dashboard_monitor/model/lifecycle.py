"""The one life of every incident, whatever raised it: it opens, continues, and ends only on evidence."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date, datetime, timedelta
from itertools import count
from typing import ClassVar, NamedTuple, Protocol

from dashboard_monitor.model.incidents import Ending, EndingKind, Incident, IncidentState, Sighting, Symptom, Watcher
from dashboard_monitor.model.results import Result
from dashboard_monitor.project.rules import Severity

_RELAPSE = timedelta(days=3)
"""A symptom that comes back this soon, while its incident is still open, is the same trouble and not news."""
_LEAP = 0.2


class Witness(Protocol):
    """What one watcher has just seen."""

    WATCHER: ClassVar[Watcher]

    def symptom(self, failure: Result) -> Symptom:
        """What a failure is a case of."""

    def is_news(self, failure: Result, incident: Incident) -> bool:
        """Whether a new symptom deserves an incident of its own, although it shares an origin with this one."""

    def ending(self, symptom: Symptom) -> Ending | None:
        """How a symptom with no failure ended. None unless there is evidence that it did."""

    def describe(self, incident: Incident, failures: Sequence[Result]) -> Incident:
        """The incident with what people are told of it."""


class Step(NamedTuple):
    failures: list[Result]
    """Each naming its incident."""
    incidents: list[Incident]
    """A row for every incident that was open, or is."""


@dataclass(frozen=True)
class Lifecycle:
    witness: Witness
    night: date
    now: datetime
    observed: bool = True

    def advance(self, before: Iterable[Incident], failures: Iterable[Result]) -> Step:
        """`before` has the open incidents, and any others of this night, whose ids must not be used again."""
        earlier = sorted(before, key=lambda incident: (incident.opened, incident.id))
        still_open = {each.id: each for each in earlier if each.is_open and each.watcher is self.witness.WATCHER}
        members = self._members(still_open.values(), failures, taken={incident.id for incident in earlier})
        told = (each for group in members.values() for each in group if each.severity is not Severity.INFO)
        wrong = set(map(self.witness.symptom, told))
        return Step(
            [replace(failure, incident=name) for name, group in members.items() for failure in group],
            [self._row(name, still_open.get(name), members.get(name, []), wrong) for name in {**still_open, **members}],
        )

    def _members(
        self, still_open: Collection[Incident], failures: Iterable[Result], taken: set[str]
    ) -> dict[str, list[Result]]:
        owners: dict[Symptom, str] = {}
        for incident in still_open:
            for symptom in incident.symptoms:
                if symptom.ending is None or self.night - symptom.last_failed <= _RELAPSE:
                    owners.setdefault(symptom, incident.id)
        members = defaultdict(list)
        for origins, group in _by_origin(failures):
            related = [incident for incident in still_open if origins.intersection(incident.origins)]
            new = self._new_id(min(origins), taken)
            fresh = [each for each in group if self.witness.symptom(each) not in owners]
            hosts = [next((i.id for i in related if not self.witness.is_news(each, i)), None) for each in fresh]
            # What goes wrong together is told together, even if some of it could have followed from an older fault.
            is_news = any(host is None for host in hosts)
            for failure in group:
                if owner := owners.get(self.witness.symptom(failure)):
                    members[owner].append(failure)
            for failure, host in zip(fresh, hosts, strict=True):
                members[host if host and not is_news else new].append(failure)
        return members

    def _new_id(self, origin: str, taken: Collection[str]) -> str:
        """Two processes that find the same trouble at once give it the same id."""
        seeds = (f"{origin} {self.observed} {attempt}" for attempt in count())
        names = (f"{self.night:%Y%m%d}-{hashlib.sha256(ascii(seed).encode()).hexdigest()[:8]}" for seed in seeds)
        return next(name for name in names if name not in taken)

    def _row(self, name: str, before: Incident | None, failures: Sequence[Result], wrong: set[Symptom]) -> Incident:
        """`wrong` is all that fails tonight in any incident, and does more than inform."""
        known = {symptom: symptom for symptom in (before.symptoms if before else ())}
        failing = {self._symptom(each, known) for each in sorted(failures, key=lambda each: -each.severity.rank)}
        others = [replace(symptom, ending=self._ending(symptom, wrong)) for symptom in known if symptom not in failing]
        row = replace(
            before or self._opening(name, failures[0]),
            date=self.night,
            recorded_at=self.now,
            symptoms=tuple(sorted([*failing, *others], key=str)),
            origins=tuple(sorted({*(before.origins if before else ()), *(o for f in failures for o in f.origins)})),
            flags=len(failures),
        )
        row = settled(
            replace(row, state=IncidentState.OPENED if row.opened == self.night else IncidentState.CONTINUING)
        )
        if not row.is_open:
            return row
        if failing.isdisjoint(row.main_symptoms):
            return replace(row, evaluated=False)
        row = self.witness.describe(replace(row, evaluated=True), failures)
        # Other watchers look many times on its first night, and only their last look is still of use.
        if before is None or (row.opened == self.night and row.watcher is not Watcher.DETECTION):
            return row
        is_worse = any(_has_leapt(known[symptom], symptom) for symptom in failing if symptom in known)
        latest = "" if row.message == before.message else row.headline
        return replace(
            row,
            dashboard=before.dashboard,
            message=before.message,
            cause=row.cause if not latest else before.cause,
            latest=latest,
            urgency=row.urgency + is_worse,
        )

    def _ending(self, symptom: Symptom, wrong: set[Symptom]) -> Ending | None:
        """A recovery is put in tonight's words for as long as it holds, and is not told of what is wrong again."""
        if symptom.ending and symptom.ending.kind is not EndingKind.RECOVERED:
            return symptom.ending
        tonight = self.witness.ending(symptom)
        if tonight and replace(symptom, only_informs=False) in wrong:
            return tonight
        return tonight if not symptom.ending or (tonight and tonight.kind is EndingKind.RECOVERED) else symptom.ending

    def _symptom(self, failure: Result, known: Mapping[Symptom, Symptom]) -> Symptom:
        symptom = self.witness.symptom(failure)
        sighting = Sighting(failure.date, *(getattr(failure, each.name) for each in fields(Sighting)[1:]))
        first = known[symptom].first if symptom in known else None
        return replace(
            symptom,
            dashboard=failure.dashboard,
            severity=failure.severity,
            last_failed=failure.date,
            rule=failure.rule,
            reads=failure.reads,
            first=first if first and first.night < failure.date else sighting,
            last=sighting,
        )

    def _opening(self, name: str, failure: Result) -> Incident:
        return Incident(
            id=name,
            date=self.night,
            recorded_at=self.now,
            watcher=self.witness.WATCHER,
            state=IncidentState.OPENED,
            opened=self.night,
            observed=self.observed,
            severity=Severity.INFO,
            type=self.witness.symptom(failure).type,
            message=failure.message,
        )


def changed(before: Iterable[Incident], rows: Iterable[Incident]) -> list[Incident]:
    """The rows that say something new. A watcher that looks many times a night records only these."""
    known = {incident.id: incident for incident in before}
    return [
        row
        for row in rows
        if row.id not in known or repr(replace(known[row.id], recorded_at=row.recorded_at)) != repr(row)
    ]


def settled(incident: Incident) -> Incident:
    """Resolved if its symptoms have ended, and otherwise as severe as the worst that has not."""
    if any(symptom.ending is None for symptom in incident.main_symptoms):
        severities = (symptom.severity for symptom in incident.open_symptoms)
        return replace(incident, severity=max(severities, key=lambda severity: severity.rank))
    return replace(incident, state=IncidentState.RESOLVED, evaluated=True, ending=_ending_of(incident))


def _ending_of(incident: Incident) -> Ending:
    """A sentence for each way in which its symptoms ended, about the one in its title wherever that can be."""
    by_kind: dict[EndingKind, str] = {}
    for symptom in sorted(incident.main_symptoms, key=lambda s: not (s.first and s.first.message == incident.message)):
        assert symptom.ending
        by_kind.setdefault(symptom.ending.kind, symptom.ending.sentence)
    kinds = [kind for kind in EndingKind if kind in by_kind]
    return Ending(kinds[0], " ".join(by_kind[kind] for kind in kinds))


def _has_leapt(before: Symptom, now: Symptom) -> bool:
    """A second fault in a series that is already wrong must be told, even if the first was acknowledged."""
    if now.only_informs or not (before.last and now.last):
        return False
    was, move = before.last.move, now.last.move
    return abs(move) > _LEAP and (abs(move) > 2 * abs(was) + _LEAP or move * was < 0)


def _by_origin(failures: Iterable[Result]) -> list[tuple[set[str], list[Result]]]:
    """Groups that share no origin with each other."""
    alike = defaultdict(list)
    for failure in failures:
        alike[failure.origins or (failure.series.entity,)].append(failure)
    groups: list[tuple[set[str], list[Result]]] = []
    for origins, found in alike.items():
        kin = [group for group in groups if group[0].intersection(origins)]
        groups = [group for group in groups if group[0].isdisjoint(origins)]
        groups.append((set(origins).union(*(g[0] for g in kin)), [*(each for g in kin for each in g[1]), *found]))
    return groups

"""Flags that share a cause are one incident, followed from night to night."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dashboard_monitor.detect.causes import Finding
from dashboard_monitor.detect.failures import Attempt
from dashboard_monitor.detect.history import is_evidence
from dashboard_monitor.detect.wording import percent_from
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.monitoring import COLLECTORS, Flag, Incident, IncidentState, Stage, TileKey
from dashboard_monitor.project.rules import FlagType, Severity, Watch


class Subject(NamedTuple):
    """What a flag is about, coarsely enough that it is the same on the next night."""

    type: str
    dashboard: str | None
    page: str | None
    widget: str | None
    parameter_set: str | None
    dataset: str | None
    column: str | None


def subject_of(flag: Flag) -> Subject:
    dataset = None if flag.widget else flag.dataset
    return Subject(flag.type.value, flag.dashboard, flag.page, flag.widget, flag.parameter_set, dataset, flag.column)


def subjects_of(incident: Incident) -> set[Subject]:
    return {Subject(*subject) for subject in json.loads(incident.subjects)}


@dataclass(frozen=True)
class Tracker:
    """One night's step in the life of every incident."""

    attempt: Attempt
    acknowledged: Mapping[str, Severity]
    observed: bool

    def advance(
        self, open_before: Sequence[Incident], findings: Sequence[Finding]
    ) -> tuple[list[Flag], list[Incident]]:
        """The flags, each naming its incident, and a row for every incident that was or is open."""
        earlier = {incident.id: incident for incident in sorted(open_before, key=lambda i: (i.opened, i.id))}
        owners = {subject: incident for incident in reversed(earlier.values()) for subject in subjects_of(incident)}
        members: dict[str, list[Flag]] = defaultdict(list)
        for origins, flags in _by_cause(finding for finding in findings if not finding.flag.suppressed):
            host = self._host(flags, owners)
            for flag in flags:
                owner = owners.get(subject_of(flag))
                members[owner.id if owner else host or self._new_id(origins, earlier)].append(flag)
        rows = [self._row(name, flags, earlier.get(name)) for name, flags in members.items()]
        rows += [self._without_flags(incident) for name, incident in earlier.items() if name not in members]
        named = [replace(flag, incident=name) for name, flags in members.items() for flag in flags]
        return [*named, *(finding.flag for finding in findings if finding.flag.suppressed)], rows

    def _host(self, flags: Sequence[Flag], owners: Mapping[Subject, Incident]) -> str | None:
        """The open incident that new flags join. News does not hide behind a lesser or an acknowledged one."""
        subjects = {subject_of(flag) for flag in flags}
        known = [owners[subject] for subject in subjects if subject in owners]
        hosts = [incident.id for incident in known if not incident.is_covered_by(self.acknowledged)]
        return min(hosts) if hosts and 2 * len(known) >= len(subjects) else None

    def _new_id(self, origins: Collection[str], earlier: Mapping[str, Incident]) -> str:
        """The same when the night is run again."""
        seed = min(origins)
        while True:
            seed = hashlib.sha256(seed.encode()).hexdigest()
            name = f"{self.attempt.date:%Y%m%d}-{seed[:8]}"
            if name not in earlier or not earlier[name].is_covered_by(self.acknowledged):
                return name

    def _row(self, name: str, flags: Sequence[Flag], before: Incident | None) -> Incident:
        lead = min(flags, key=_telling)
        unjudged = {subject for subject in subjects_of(before) if not self._was_judged(subject)} if before else set()
        severities = [lead.severity, *([before.severity] if before and unjudged else [])]
        return self._stated(
            Incident(
                date=self.attempt.date,
                id=name,
                state=IncidentState.OPENED,
                opened=before.opened if before else self.attempt.date,
                severity=max(severities, key=lambda severity: severity.rank),
                type=lead.type,
                dashboard=lead.dashboard,
                message=lead.message,
                cause=lead.cause,
                flags=len(flags),
                subjects=json.dumps(sorted({*map(subject_of, flags), *unjudged}, key=str)),
                observed=self.observed,
            )
        )

    def _without_flags(self, before: Incident) -> Incident:
        judged = all(map(self._was_judged, subjects_of(before)))
        row = replace(before, date=self.attempt.date, flags=0, evaluated=judged, observed=self.observed)
        return replace(row, state=IncidentState.RESOLVED) if judged else self._stated(row)

    def _stated(self, incident: Incident) -> Incident:
        if incident.is_covered_by(self.acknowledged):
            return replace(incident, state=IncidentState.ACKNOWLEDGED)
        is_new = incident.opened == incident.date
        return replace(incident, state=IncidentState.OPENED if is_new else IncidentState.CONTINUING)

    def _was_judged(self, subject: Subject) -> bool:
        """Something that was removed from its dashboard counts as judged: nobody can see it any more."""
        attempt, stages = self.attempt, _stages_behind(subject)
        finished = {run.stage for run in attempt.runs if run.outcome is not Outcome.ERROR}
        if not finished.issuperset(stages):
            return False
        for failure in attempt.failures:
            is_whole = failure.dashboard and not (failure.widget or failure.dataset)
            # A pattern that matches no file is reported under the pattern, and may stand for any dashboard.
            if is_whole and (failure.dashboard == subject.dashboard or not self._has_tiles(subject.dashboard)):
                return False
            own = (failure.dashboard, failure.page, failure.widget, None if failure.widget else failure.dataset)
            if failure.stage in stages and own == (subject.dashboard, subject.page, subject.widget, subject.dataset):
                return False
        if subject.type == FlagType.FAILURE:
            return True
        if subject.widget is None:
            return (subject.dashboard, subject.dataset) not in attempt.datasets_set_aside
        tile = attempt.kpis.get(
            TileKey(subject.dashboard or "", subject.page or "", subject.widget, subject.parameter_set)
        )
        return tile is None or is_evidence(tile)

    def _has_tiles(self, dashboard: str | None) -> bool:
        return any(key.dashboard == dashboard for key in self.attempt.kpis)


def _stages_behind(subject: Subject) -> tuple[Stage, ...]:
    if subject.widget is None:
        return (Stage.PROFILES,) if subject.dataset else COLLECTORS
    return (Stage.KPIS,) if subject.type in (FlagType.ANOMALY, FlagType.DRIFT) else (Stage.KPIS, Stage.SLICES)


def _by_cause(findings: Iterable[Finding]) -> list[tuple[set[str], list[Flag]]]:
    by_origins = defaultdict(list)
    for flag, origins in findings:
        by_origins[origins].append(flag)
    groups: list[tuple[set[str], list[Flag]]] = []
    for origins, flags in by_origins.items():
        kin = [group for group in groups if group[0] & origins]
        groups = [group for group in groups if not group[0] & origins]
        groups.append((set(origins).union(*(g[0] for g in kin)), [*(flag for g in kin for flag in g[1]), *flags]))
    return groups


def _telling(flag: Flag) -> tuple[object, ...]:
    """The worst severity; then a whole tile before a dataset or a slice; then the largest move."""
    order = [FlagType.FAILURE, FlagType.CONSISTENCY, FlagType.ANOMALY, FlagType.SLICE_DEVIATION, FlagType.DRIFT]
    place = 1.5 if flag.watch is Watch.DEFINITION or flag.type is FlagType.DRAFT else order.index(flag.type)
    return -flag.severity.rank, place, -percent_from(flag.expected, flag.value), flag.message

"""Nights that were run again, as their earlier runs saw them. A fault that was mended is on record only there."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import flags_between
from dashboard_monitor.ledger.questions import Question
from dashboard_monitor.ledger.schema import R
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import TRIPPED, Stage, StageRun


def superseded_runs(ledger: Ledger) -> list[StageRun]:
    """Of the flags stage. Asking for the latest night has read them already."""
    runs = sorted(ledger.select(StageRun, stage=Stage.FLAGS), key=lambda run: run.ran_at)
    latest = {run.date: run.ran_at for run in runs}
    return [run for run in runs if run.ran_at < latest[run.date]]


def superseded_flags(ledger: Ledger, since: date, until: date) -> list[Result]:
    """Those that no later run of their night repeated. A backfill's are left out, as nobody was told of them."""
    if not (runs := [run for run in superseded_runs(ledger) if run.observed and since <= run.date <= until]):
        return []
    times = {run.ran_at for run in runs}
    if not (flags := ledger.select(Result, since, until, stage=Stage.FLAGS, outcome=TRIPPED, found_at=times)):
        return []
    latest = flags_between(ledger, since, until, date={flag.date for flag in flags})
    return unrepeated(sorted(flags, key=lambda flag: flag.found_at, reverse=True), latest)


def unrepeated(flags: Iterable[Result], known: Iterable[Result] = ()) -> list[Result]:
    """The first of those that say the same of one night, unless one that is `known` says it."""
    said, kept = set(map(_statement, known)), []
    for flag in flags:
        if (statement := _statement(flag)) not in said:
            said.add(statement)
            kept.append(flag)
    return kept


def as_seen_by(ledger: Ledger, flags: Iterable[Result]) -> Ledger:
    """For reading. On each flag's night, the current rows are those that it was raised from. A night's last decides."""
    earlier = {(run.date, run.ran_at) for run in superseded_runs(ledger)}
    times = {flag.date: flag.found_at for flag in flags}
    rewound = {night: time for night, time in times.items() if (night, time) in earlier}
    return Rewound(ledger, rewound) if rewound else ledger


class Rewound(Ledger):
    """Another ledger, with some of its nights as they stood at earlier times."""

    def __init__(self, ledger: Ledger, times: Mapping[date, datetime]) -> None:
        super().__init__(ledger.store)
        self._ledger, self._times = ledger, dict(times)

    def answer(self, question: Question) -> list[Any]:
        return self._ledger.answer(self._rewound(question))

    def rows(self, questions: Sequence[Question]) -> list[list[Row]]:
        return self._ledger.rows(list(map(self._rewound, questions)))

    def rows_reading_ahead(self, questions: Sequence[Question], ask: Callable[[Ledger], object]) -> list[list[Row]]:
        rewound = list(map(self._rewound, questions))
        return self._ledger.rows_reading_ahead(rewound, lambda ahead: ask(Rewound(ahead, self._times)))

    def records(self, table: type[R], rows: Sequence[Row]) -> list[R]:
        return self._ledger.records(table, rows)

    def read_definitions(self, ids: Set[str]) -> None:
        self._ledger.read_definitions(ids)

    @contextmanager
    def reading_ahead(self, *, afresh: bool = False) -> Iterator[Ledger]:
        with self._ledger.reading_ahead(afresh=afresh) as ahead:
            yield Rewound(ahead, self._times)

    def _rewound(self, question: Question) -> Question:
        return replace(question, as_of=tuple(sorted(self._times.items()))) if question.is_current else question


def _statement(flag: Result) -> tuple[object, ...]:
    return flag.date, flag.series, flag.rule, flag.message

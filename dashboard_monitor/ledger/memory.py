"""The rows that a ledger has read, kept true as it writes, so that it need not ask for them again."""

from collections.abc import Collection, Iterable, Sequence

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.ledger.questions import EVERYTHING, Question
from dashboard_monitor.ledger.schema import schema_of
from dashboard_monitor.model.records import Record
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, StageRun


class Memory:
    def __init__(self) -> None:
        self._rows: dict[Question, dict[Row, None]] = {}

    def learn(self, question: Question, rows: Iterable[Row]) -> None:
        self._rows[question] = dict.fromkeys(rows)

    def recall(self, question: Question) -> list[Row] | None:
        for known, rows in self._rows.items():
            if not known.includes(question):
                continue
            if known.is_current == question.is_current:
                return question.among(rows)
            if (runs := self.recall(_runs_behind(question))) is not None:
                return question.among(_current(question, rows, runs))
        return None

    def add(self, table: type[Record], rows: Sequence[Row]) -> None:
        """Rows that were appended. An answer that they could take something from is forgotten."""
        for known in list(self._rows):
            if is_upset(known, table, rows):
                del self._rows[known]
            elif known.table is table:
                self._rows[known] |= dict.fromkeys(known.where.among(table, rows))

    def forget(self, tables: Collection[type[Record]]) -> None:
        self._rows = {known: rows for known, rows in self._rows.items() if known.table not in tables}


def is_upset(question: Question, table: type[Record], rows: Sequence[Row]) -> bool:
    """Whether its answer after these rows are appended cannot be worked out from its answer before."""
    if table is StageRun and question.is_current:
        return bool(_runs_behind(question).among(rows))
    is_partial = question.is_current or question.having != EVERYTHING
    return is_partial and table is question.table and bool(question.where.among(table, rows))


def _runs_behind(question: Question) -> Question:
    return Question(StageRun, question.where.on(["stage"]))


def _current(question: Question, rows: Iterable[Row], runs: Sequence[Row]) -> list[Row]:
    """As `current_rows` gives them in SQL."""
    table, as_of = question.table, dict(question.as_of)
    by_then = (run for run in schema_of(StageRun).records(runs, {}) if run.ran_at <= as_of.get(run.date, run.ran_at))
    counted = (run for run in by_then if table is Result or run.outcome != Outcome.ERROR)
    latest = {(run.date, run.stage): run.ran_at for run in sorted(counted, key=lambda run: run.ran_at)}
    night, stage, stamp = (schema_of(table).places[name] for name in ("date", "stage", table.STAMP or ""))
    return [row for row in rows if latest.get((row[night], row[stage])) == row[stamp]]

"""Trials of a ledger, on the project's kind of store."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, datetime, timedelta

from dashboard_monitor.engines.diagnosis import Trial, expect
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Learning, Result
from dashboard_monitor.model.runs import Outcome, Stage, StageRun
from dashboard_monitor.project.folder import Project

_CREATE = "create a ledger"
_NIGHT = date(2001, 2, 3)
_RUN = StageRun(
    date=_NIGHT, stage=Stage.KPIS, outcome=Outcome.PASSED, observed=True, ran_at=datetime(2001, 2, 4, 5, 6, 7, 891011)
)
_AWKWARD = 'O\'Hé "100%" \\ ${x} :y\n'


class LedgerTrials:
    def __init__(self, scratch_project: Project) -> None:
        self._project = scratch_project

    def listed(self, after: str | None) -> list[Trial]:
        return [
            Trial(_CREATE, self._create, after),
            Trial("append to it", self._append, _CREATE),
            Trial("replace a night", self._replace, _CREATE),
            Trial("read its views", self._views, _CREATE),
            Trial("migrate it", self._migrate, _CREATE),
        ]

    def _opened(self) -> Ledger:
        """Anew for each step, so that an answer comes from the store and not from memory."""
        return project_ledger(self._project)

    def _create(self) -> str:
        expect("a missing ledger's runs", self._opened().select(StageRun), [])
        self._opened().append([_RUN])
        expect("a run", self._opened().select(StageRun), [_RUN])
        return "its tables and views were made, and a time keeps its microseconds"

    def _append(self) -> str:
        later = replace(_RUN, ran_at=_RUN.ran_at + timedelta(hours=1))
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda ledger: ledger.append([_RUN, later]), [self._opened(), self._opened()]))
        expect("the runs", sorted(self._opened().select(StageRun), key=lambda run: run.ran_at), [_RUN, later])
        expect("the latest run", self._opened().latest(StageRun, ["date"]), [later])
        return "two writers at once added the same row once"

    def _replace(self) -> str:
        old = Learning(date=_NIGHT, dashboard="made up", name="old", nights=1, nights_needed=2)
        kept, new = replace(old, date=_NIGHT + timedelta(days=1)), replace(old, name=_AWKWARD)
        self._opened().append([old, kept])
        self._opened().replace(Learning, [_NIGHT], [new])
        expect("the rows", sorted(self._opened().select(Learning), key=lambda row: row.date), [new, kept])
        return "only that night changed, and awkward text came back whole"

    def _views(self) -> str:
        ledger = self._opened()
        expect("a night's rows", [*ledger.current(Observation), *ledger.current(Result), *ledger.past(_NIGHT)], [])
        with ledger.store.connect(write=False) as connection:
            nights = connection.select({"date": "DATE"}, connection.dialect.table("stage_runs"))
        expect("the nights of stage_runs", set(nights), {(_NIGHT,)})
        return "the queries for a night's rows run, and a view shows the run"

    def _migrate(self) -> str:
        columns = {"version": "BIGINT"}
        with self._opened().store.connect(write=True) as connection, connection.alone():
            connection.create_table("migrated", columns)
            for _ in range(2):
                connection.insert_from("migrated", "SELECT CAST(7 AS BIGINT) AS version", ["version"])
            expect("the rows", connection.select(columns, connection.dialect.table("migrated")), [(7,)])
            connection.drop_table("migrated")
            expect("whether it is listed", "migrated" in connection.tables(), False)
        return "a process took its turn, filled a table and dropped it"

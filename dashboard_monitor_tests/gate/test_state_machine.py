"""Seeded sequences of loads, edits, kills and decisions, through the jobs and functions that the commands call.

GATE_STEPS sets how many steps are taken, and GATE_SEED the first seed. With `-s`, it prints its progress.
"""

import os
import shutil
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date, timedelta
from itertools import count
from math import ceil
from typing import NamedTuple
from unittest.mock import patch

import dagster as dg
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from dashboard_monitor.engines.duckdb.files import engine, visit
from dashboard_monitor.engines.duckdb.writer import DuckDBWriter
from dashboard_monitor.errors import HeldError, InputError
from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.gate.replay import night_to_replay
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.results import LATE_ROWS, Result
from dashboard_monitor.orchestration.failures import machinery_failure
from dashboard_monitor.orchestration.launch import Launcher
from dashboard_monitor.orchestration.location import project_definitions
from dashboard_monitor.orchestration.naming import PUBLISH_JOB, REPLAY_JOB
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.conftest import Folder
from dashboard_monitor_tests.gate.commits import versions_as_commits

STEPS, SEED = int(os.environ.get("GATE_STEPS", 40)), int(os.environ.get("GATE_SEED", 0))
STEPS_PER_PROJECT = 20
FIRST, DAY, WINDOW = date(2024, 1, 1), timedelta(days=1), 2
GOLD, STATES, CAPS = "gold.rows", ("TX", "CA", "NY"), (100, 1000, 10_000)

FAULTS = st.sampled_from([None, "big", "bigger", "no state", "misspelt", "repeat"])
KILLS = st.sampled_from([None] * 36 + list(range(1, 13)))
"""The write after which the process dies."""


class Claim(NamedTuple):
    id: int
    day: date
    state: str | None
    amount: int


class Killed(BaseException):
    pass


@contextmanager
def dying_after(writes):
    """Once dead, it writes nothing more, whatever catches the exception."""
    made = count(1)

    def fatal(write):
        def counted(owner, what, *rest):
            number = next(made) if what else 0
            if number <= writes:
                write(owner, what, *rest)
            if number >= writes:
                raise Killed

        return counted

    with ExitStack() as stack, suppress(Killed):
        for owner, name in ((DuckDBWriter, "replace_table"), (DuckDBWriter, "copy_tables"), (Ledger, "append")):
            if writes:
                stack.enter_context(patch.object(owner, name, fatal(getattr(owner, name))))
        yield


def ordered(rows):
    return tuple(sorted(rows, key=str))


class GateMachine(RuleBasedStateMachine):
    """The source never drops an id, so only a rollback may take one out of gold."""

    def __init__(self, root, instance, duckdb, tally):
        super().__init__()
        root.mkdir()
        self.stack = ExitStack()
        self.folder, self.instance, self.duckdb, self.tally = Folder(root, None), instance, duckdb, tally
        self.source, self.ids, self.night, self.cap = [], count(1), FIRST, CAPS[0]
        self.gold, self.previous, self.rolled_back = (), None, set()
        self.loaded_to = {}
        """For each state of gold, the last night that it may have had in full."""
        self.released = set()
        """The offenders that an owner has let into gold since the last rollback, with their checks."""

    def teardown(self):
        self.stack.close()
        shutil.rmtree(self.folder.root)

    @initialize(incremental=st.booleans(), joined=st.booleans(), commits=st.booleans(), fault=FAULTS)
    def start(self, incremental, joined, commits, fault):
        if commits:
            self.stack.enter_context(versions_as_commits())
            self.tally["projects with commits"] += 1
        self.incremental, self.joined = incremental, joined
        self.folder.rules("alert_rules", {"rules": []})
        tables = f"{GOLD} JOIN gold.totals USING (state)" if joined else GOLD
        self.folder.dashboard(board(data(f"SELECT id FROM {tables}"), tile("COUNT(id)")))
        self._declare()
        self.ledger = self.folder.ledger
        self.source += [Claim(next(self.ids), FIRST - DAY * 3, state, 1) for state in STATES]
        self._land(FIRST, "TX", fault)
        self._run(FIRST, PUBLISH_JOB, None)

    @rule(nights=st.integers(1, 3), state=st.sampled_from(STATES), fault=FAULTS, kill=KILLS, release=st.booleans())
    def next_night(self, nights, state, fault, kill, release):
        for left in reversed(range(nights)):
            self.night += DAY
            self._land(self.night, state, None if left else fault)
        self._run(self.night, PUBLISH_JOB, kill)
        if release and self._is_held():  # by chance alone, few holds would be released
            self.release(discard=False, kill=None)

    @rule(age=st.integers(0, 3), state=st.sampled_from(STATES), fault=FAULTS)
    def load(self, age, state, fault):
        self.tally["steps"] += 1
        self._land(self.night - DAY * age, state, fault)

    @precondition(lambda self: self._faults(self.source))
    @rule(kill=KILLS)
    def mend_and_publish(self, kill):
        mended = (
            each._replace(state=STATES[each.id % 3]) if each.state not in STATES else each for each in self.source
        )
        self.source = list({each.id: each._replace(amount=min(each.amount, 9)) for each in mended}.values())
        self._write_source()
        self._run(self.night, PUBLISH_JOB, kill)

    @rule(cap=st.sampled_from(CAPS))
    def edit(self, cap):
        self.tally["steps"] += 1
        self.cap = cap
        self._declare()

    @rule(kill=KILLS)
    def publish(self, kill):
        self._run(self.night, PUBLISH_JOB, kill)

    @precondition(lambda self: night_to_replay(self.project, self.ledger))
    @rule(kill=KILLS)
    def replay(self, kill):
        self._run(night_to_replay(self.project, self.ledger), REPLAY_JOB, kill)

    @precondition(lambda self: self._is_held())
    @rule(discard=st.sampled_from([False, False, False, True]), kill=KILLS)
    def release(self, discard, kill):
        seen = [each for each in self.ledger.select(Result) if each.shuts_gate]
        with dying_after(kill), suppress(HeldError):
            release_hold(self.project, GOLD, "ops", "it is right", discard=discard)
        rows = self._look()
        known = {
            (check, (offenders, words))
            for check, (offenders, words) in self._faults(rows).items()
            if any(
                (each.rule, each.offending_rows) == (check, len(offenders)) and words in each.message for each in seen
            )
        }
        if self.incremental and not discard:
            self.released |= known
        if rows != self.gold:
            assert not discard
            assert self._faults(rows).items() <= known | self.released, "nobody saw it fail so"
            self.tally["releases"] += 1
            self.rolled_back.discard(rows)
            self._assert_whole(rows)
        if not discard:
            self._moved_to(rows, self.night)

    @precondition(lambda self: self.previous)
    @rule(kill=KILLS)
    def rollback(self, kill):
        with dying_after(kill), suppress(InputError):
            roll_back(self.project, GOLD, "ops", "it is wrong")
        rows = self._look()
        assert rows == self.previous or (kill and rows == self.gold)
        if rows != self.gold:
            assert self._is_held()
            self.tally["rollbacks"] += 1
            self.rolled_back.add(self.gold)
            self.released.clear()
            self.gold, self.previous = rows, None

    def _run(self, night, job, kill):
        with dying_after(kill):
            run = Launcher(self.project, self.definitions, self.instance, False).publish(night, job)
            assert kill or not machinery_failure(run.get_step_failure_events())
        rows, is_held = self._look(), self._is_held()
        self.tally["runs that were to be killed" if kill else "holds" if is_held else "publishes"] += 1
        if rows != self.gold:
            faults, before = self._faults(rows), self._faults(self.gold)
            assert faults.items() <= self.released
            assert all(check in before and set(faults[check][0]) <= set(before[check][0]) for check in faults)
            self.tally["publishes beside released rows"] += bool(self._faults(rows))
            assert "unique_id" not in self._faults(self.source)
            assert rows not in self.rolled_back
        if rows != self.gold or not (kill or is_held):
            self._assert_whole(rows)
        if is_held and not kill:
            assert rows == self.gold
            assert self._faults(self.source) or self._faults(rows) or self.rolled_back, "a clean load was held"
        elif not kill and len(rows) < sum(each.day <= night for each in self.source) and not self._quarantined():
            assert any(each.rule == LATE_ROWS and each.tripped for each in gate_results(self.ledger, night))
            self.tally["late rows told"] += 1
        if kill or not is_held:
            self._moved_to(rows, night)

    def _assert_whole(self, rows):
        """Each slice has the source's rows, or else its last good ones and a notice that says so."""
        assert {each.id for each in rows} >= {each.id for each in self.gold}, "a published row was lost"
        night, quarantined = self._latest().date, self._quarantined()
        loaded_to = self.loaded_to.get(self.gold) if self.incremental else None
        owed_from = min(night, loaded_to + DAY) - DAY * (WINDOW - 1) if loaded_to else date.min
        # A misspelt state that was released is a slice of gold, but rows that arrive under it are still another's.
        arrived = {each.state for each in self.source if each.day >= owed_from and each not in self.gold}
        slices = {*STATES, *({each.state for each in self.gold} - arrived)}
        assert quarantined <= slices, "rows were set aside that belong to a published slice"
        self.tally["quarantines"] += bool(quarantined)
        for day, state in {(each.day, each.state) for each in (*rows, *self.source) if each.day <= night}:
            now, new, old = (
                ordered(each for each in table if (each.day, each.state) == (day, state))
                for table in (rows, self.source, self.gold)
            )
            assert now in ([old] if state in quarantined else [new] if day >= owed_from else [new, old])

    def _moved_to(self, rows, night):
        if rows != self.gold:
            self.gold, self.previous, before = rows, self.gold, self.loaded_to.get(self.gold)
        else:
            before = self.loaded_to.get(rows)
        if rows:
            self.loaded_to[rows] = before if self._quarantined() else night

    def _faults(self, rows):
        """Each check that these rows fail, with its offenders and the words that tell its edits apart."""
        found = {
            "unique_id": (ordered(each for each in Counter(row.id for row in rows).items() if each[1] > 1), ""),
            "not_null_state": (ordered(each.id for each in rows if each.state is None), ""),
            "accepted_values_state": (ordered(each for each in rows if each.state not in (None, *STATES)), ""),
            "range_amount": (
                ordered((each.id, each.amount) for each in rows if each.amount > self.cap),
                f"at most {self.cap} ",
            ),
        }
        return {check: fault for check, fault in found.items() if fault[0]}

    def _look(self):
        self.tally["steps"] += 1
        total = "(SELECT SUM(total) FROM gold.totals)" if self.joined else "SUM(amount) OVER ()"
        with self._warehouse(write=False) as warehouse:
            if not warehouse.execute("FROM duckdb_tables() WHERE schema_name = 'gold'").fetchall():
                return ()
            found = warehouse.execute(f"SELECT *, {total} FROM {GOLD}").fetchall()
        rows = ordered(Claim(*each[:-1]) for each in found)
        assert found[0][-1] == sum(each.amount for each in rows), "joined tables were published apart"
        return rows

    def _warehouse(self, *, write):
        return visit(self.duckdb, self.folder.root / "warehouse.duckdb", write=write)

    def _latest(self):
        return max(self.ledger.select(Publication, table=GOLD), key=lambda each: each.published_at, default=None)

    def _quarantined(self):
        return {each["state"] for each in self._latest().quarantined}

    def _is_held(self):
        return bool(open_holds([GOLD], self.ledger))

    def _land(self, day, state, fault):
        claim = Claim(next(self.ids), day, state, {"big": 500, "bigger": 5000}.get(fault, 5))
        self.source += [claim] * (2 if fault == "repeat" else 1)
        if fault in ("no state", "misspelt"):
            wrong = None if fault == "no state" else state.lower()
            self.source = [
                each._replace(state=wrong) if each.state == state and each.day >= day - DAY else each
                for each in self.source
            ]
        self._write_source()

    def _write_source(self):
        values = ", ".join(f"({c.id}, DATE '{c.day}', NULLIF('{c.state}', 'None'), {c.amount})" for c in self.source)
        with self._warehouse(write=True) as warehouse:
            warehouse.execute(
                "CREATE SCHEMA IF NOT EXISTS silver; "
                f"CREATE OR REPLACE TABLE silver.claims AS FROM (VALUES {values}) t(id, day, state, amount)"
            )

    def _declare(self):
        rows = {
            "sql": "SELECT * FROM silver.claims WHERE day BETWEEN :since AND :date",
            "incremental": {"column": "day", "days": WINDOW} if self.incremental else None,
            "quarantine_by": "state",
            "checks": [
                {"unique": "id"},
                {"not_null": "state"},
                {"accepted_values": {"column": "state", "values": list(STATES)}},
                {"range": {"column": "amount", "max": self.cap}},
            ],
        }
        totals = {"gold.totals": {"sql": f"SELECT state, SUM(amount) AS total FROM {GOLD} GROUP BY state"}}
        tables = {"silver.claims": {"checks": [{"unique": "id"}]}, GOLD: rows}
        self.folder.configure(tables=tables | (totals if self.joined else {}))
        self.project = self.folder.project
        self.definitions = project_definitions(self.project, (FIRST, FIRST))


def test_gold_holds_only_rows_that_passed_or_were_released_and_loses_none(tmp_path):
    tally, numbers = Counter(), count()
    for batch in count(SEED):
        if (left := STEPS - tally["steps"]) <= 0:
            break
        with (
            dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance,
            closing(engine()) as duckdb,
        ):
            run_state_machine_as_test(
                seed(batch)(lambda: GateMachine(tmp_path / str(next(numbers)), instance, duckdb, tally)),
                settings=settings(
                    max_examples=min(10, ceil(left / STEPS_PER_PROJECT)),
                    stateful_step_count=STEPS_PER_PROJECT,
                    phases=[Phase.generate],
                    database=None,
                    deadline=None,
                    suppress_health_check=list(HealthCheck),
                ),
            )
        print(f"seed {batch}: {dict(tally)}", flush=True)

"""Whatever happens, in whatever order, nothing is called recovered unseen, and everything is told once.

TRUTH_EXAMPLES sets how many stories are tried.
"""

import os
import shutil
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from dashboard_monitor.alerts.outbox.queue import notices_of
from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.reporting import report_night
from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.holds import held_tables
from dashboard_monitor.ledger.incidents import acknowledge, open_incidents
from dashboard_monitor.model.incidents import Incident
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.night.accepting import accept_incident
from dashboard_monitor_tests.conftest import Folder
from dashboard_monitor_tests.monitor import BILLED, Monitor

TABLES = {"gold.daily": {"sql": "SELECT * FROM silver.daily", "checks": [{"unique": ["day", "n"]}]}}
DAYS = """
SELECT DATE '{night}' - back::INT AS day, n, ['TX', 'CA'][n % 2 + 1] AS state, 10.0::DOUBLE AS amount
FROM range({nights}) AS days(back), range(400) AS rows(n)
"""
LOADS = {
    "sound": "FROM clean",
    "halved": "SELECT * REPLACE (amount / 2 AS amount) FROM clean",
    "tripled": "SELECT * REPLACE (amount * 3 AS amount) FROM clean",
    "empty": "FROM clean WHERE FALSE",
    "without a state": "FROM clean WHERE state = 'TX'",
    "repeated": "FROM clean UNION ALL FROM clean",
}
SIGNED = {"author": "ops", "reason": "Seen"}


class Nights(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.monitor, self.load, self.has_run, self.told = Monitor(folder), "sound", False, set()
        self.checked = datetime.min

    @rule(load=st.sampled_from([*LOADS, "sound", None, None]), missed=st.sampled_from([0, 0, 2]), killed=st.booleans())
    def night(self, load, missed, killed):
        self.monitor.night += timedelta(days=1 + missed)
        self.run(load or self.load, killed=killed and load == "repeated")

    @precondition(lambda self: self.has_run)
    @rule(load=st.sampled_from(["sound", "halved", None]))
    def run_the_night_again(self, load):
        self.run(load or self.load, killed=False)

    @precondition(lambda self: self.told)
    @rule(answer=st.sampled_from(["acknowledge", "new normal", "one-off"]), which=st.integers(0, 3))
    def answer(self, answer, which):
        ledger, name = self.monitor.folder.ledger, sorted(self.told)[which % len(self.told)]
        with suppress(InputError):  # a hold cannot be accepted
            if answer == "acknowledge":
                acknowledge(ledger, name, **SIGNED)
            else:
                accept_incident(ledger, name, one_off=answer == "one-off", **SIGNED)
        self.report()

    def run(self, load, killed):
        folder, night = self.monitor.folder, self.monitor.night
        self.load, self.has_run = load, True
        folder.sql(
            f"DELETE FROM silver.daily WHERE day = '{night}' "
            "OR day IN (SELECT day FROM silver.daily GROUP BY day, n HAVING count(*) > 1); "
            f"INSERT INTO silver.daily WITH clean AS ({DAYS.format(night=night, nights=1)}) {LOADS[load]}"
        )
        assert bool(folder.publish(night)) == (load == "repeated")
        if not killed:
            self.monitor.again()
            self.report()

    def report(self):
        folder, now = self.monitor.folder, datetime.now(UTC)
        with open_outbox(folder.project) as outbox:
            report_night(folder.project, outbox, now)
        rows = sorted(folder.ledger.select(Incident, observed=True), key=lambda row: row.recorded_at)
        loud = {row.id for row in rows if row.severity != "info"}
        for name, last in {row.id: row for row in rows if row.id in loud}.items():
            kinds = Counter(notice.kind for notice in notices_of(folder.project, name))
            assert (kinds["opened"], kinds["resolved"]) == (1, not last.is_open), last
        assert ("repeated key" in str(rows)) == ("gold.daily" in str(folder.query_ledger("FROM holds")))
        self.told = {each.id for each in open_incidents(folder.ledger) if each.id in loud}
        self.check_recoveries([row for row in rows if row.recorded_at > self.checked], rows)
        self.checked = max((row.recorded_at for row in rows), default=datetime.min)

    def check_recoveries(self, new, rows):
        for row in new:
            earlier = [each for each in rows if each.id == row.id and each.recorded_at < row.recorded_at]
            for symptom in row.symptoms:
                has_recovered = symptom.ending and symptom.ending.kind == "recovered" and not symptom.only_informs
                if has_recovered and symptom in earlier[-1].open_symptoms:
                    self.check_is_back(symptom, row.date)

    def check_is_back(self, symptom, night):
        ledger = self.monitor.folder.ledger
        if symptom.type in ("HOLD", "CHECK"):
            assert not held_tables(TABLES, ledger, night)
        elif symptom.series.is_of_a_widget or symptom.series.measure in ("row_count", "mean"):
            (seen,) = (each for each in ledger.current(Observation, night, night) if each.series == symptom.series)
            assert seen.is_evidence and seen.value == pytest.approx(symptom.last.expected, rel=0.05), symptom


def test_no_recovery_is_unseen_and_every_opening_and_ending_is_told_once(tmp_path, command):
    template, numbers = Folder(tmp_path / "template", command), count()
    template.root.mkdir()
    template.configure(slice_by=["state"], tables=TABLES)
    monitor = Monitor(template)
    monitor.show(BILLED)
    for layer in ("silver", "gold"):
        template.sql(
            f"CREATE SCHEMA {layer}; CREATE TABLE {layer}.daily AS {DAYS.format(night=monitor.night, nights=14)}"
        )
    monitor.backfill(14)

    @seed(13)
    def story():
        return Nights(Folder(shutil.copytree(template.root, tmp_path / str(next(numbers))), command))

    size = {"max_examples": int(os.environ.get("TRUTH_EXAMPLES", 3)), "stateful_step_count": 12}
    quiet = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck), "phases": [Phase.generate]}
    run_state_machine_as_test(story, settings=settings(**size, **quiet))

"""Incidents and suppressions, night after night."""

from datetime import timedelta

import pytest

from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.night.hindsight import would_suppress
from dashboard_monitor.project.rules import Suppression
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY

RANGES = [
    {"name": "low", "type": "ANOMALY", "min": 10_000},
    {"name": "very-low", "type": "ANOMALY", "min": 2000, "severity": "critical"},
]


@pytest.fixture
def ranged(monitor):
    """Needs no history."""
    monitor.folder.rules("alert_rules", {"rules": RANGES})
    return monitor


def short(monitor, rows=500):
    monitor.spoil(f"DELETE FROM gold.daily WHERE TONIGHT AND n >= {rows}")


def states(monitor):
    return [incident.state for incident in monitor.incidents]


def test_a_short_load_is_one_incident_and_an_unrelated_fault_is_another(monitor):
    monitor.spoil("CREATE TABLE gold.other AS SELECT * FROM gold.daily")
    monitor.show(*(tile(f"SUM(amount) * {n}", f"w{n}") for n in range(1, 21)))
    datasets = [data(YESTERDAY), data(YESTERDAY.replace("gold.daily", "gold.other"), name="other")]
    monitor.folder.dashboard(board(datasets, tile("COUNT(1)", "claims")), "finance")
    monitor.next()
    short(monitor)
    monitor.spoil("UPDATE gold.other SET memo = NULL WHERE TONIGHT")
    flags = monitor.next()
    small, large = sorted(monitor.incidents, key=lambda incident: incident.flags)
    assert large.flags > 20
    assert {flag.dataset for flag in flags if flag.incident == small.id} == {"other"}
    assert "Related drift: the row count of d is 500, 50.0% below the expected 1,000" in large.cause


def test_a_failed_check_upstream_is_part_of_the_cause(ranged):
    ranged.spoil("CREATE SCHEMA silver; CREATE TABLE silver.daily AS SELECT * FROM gold.daily")
    ranged.folder.configure(tables={"gold.daily": {"sql": "SELECT * FROM silver.daily"}})
    short(ranged)
    warning = {"rule": "volume", "blocking": False, "outcome": Outcome.FAILED, "message": "half the usual rows"}
    common = {"date": ranged.night + timedelta(days=1), "stage": Stage.GATE}
    ranged.folder.ledger.append(
        [
            Result(table=name, series=Series(f"table:{name}"), **warning, **common)
            for name in ("silver.daily", "silver.x")
        ]
    )
    (flag,) = ranged.next()
    assert flag.cause.endswith("Upstream, volume on silver.daily (half the usual rows) did not pass.")


def test_an_incident_opens_continues_is_acknowledged_worsens_and_resolves(ranged):
    def night(rows):
        short(ranged, rows)
        ranged.next()
        return [(incident.id, incident.state) for incident in ranged.incidents]

    ((name, state),) = night(500)
    assert state == "opened"
    ranged.again()
    assert [(row["id"], row["state"]) for row in ranged.folder("incidents", "--json").json] == [(name, "opened")]
    assert night(500) == [(name, "continuing")]
    assert ranged.folder("ack", name, "--reason", "Reloading").code == 0
    assert states(ranged) == ["acknowledged"]
    assert night(500) == [(name, "acknowledged")]
    assert night(100) == [(name, "continuing")]
    assert night(1000) == [(name, "resolved")]
    assert [ranged.folder("ack", given, "--reason", "Late").code for given in (name, "unknown")] == [2, 2]
    assert night(1000) == []


def test_a_night_that_was_not_evaluated_resolves_nothing(ranged):
    def anomaly():
        return [(row.state, row.evaluated) for row in ranged.incidents if row.type == "ANOMALY"]

    short(ranged)
    ranged.next()
    ranged.next(stages=[Stage.PROFILES])
    assert anomaly() == [("continuing", False)]
    ranged.next(stages=[])
    assert anomaly() == [("continuing", False)]
    ranged.show(tile("SUM(nope)", "billed"))
    ranged.next()
    assert anomaly() == [("continuing", False)]
    ranged.night += timedelta(days=3)
    ranged.show(BILLED)
    ranged.next()
    assert anomaly() == [("resolved", True)]
    assert set(states(ranged)) == {"resolved"}


def test_running_a_night_again_resolves_what_it_opened(ranged):
    ranged.spoil("UPDATE gold.daily SET amount = amount / 2")
    ranged.next()
    ranged.spoil("UPDATE gold.daily SET amount = amount * 2")
    for _ in range(2):
        assert ranged.again() == []
        assert states(ranged) == ["resolved"]


def test_an_observed_night_takes_no_incident_from_a_backfill(ranged):
    ranged.spoil("UPDATE gold.daily SET amount = amount / 2")
    ranged.backfill(2)
    assert [(row.state, row.observed) for row in ranged.incidents] == [("continuing", False)]
    ranged.next()
    assert [(row.state, row.observed) for row in ranged.incidents] == [("opened", True)]


def test_backfilling_a_night_that_crashed_leaves_its_incident_to_be_resolved(ranged):
    ranged.next(stages=[])
    (crash,) = ranged.incidents
    ranged.backfill(1)
    ranged.next()
    assert [(row.id, row.state) for row in ranged.incidents] == [(crash.id, "resolved")]


def test_a_suppressed_flag_is_recorded_until_the_suppression_expires(ranged):
    ledger = ranged.folder.ledger
    ranged.spoil("UPDATE gold.daily SET amount = amount / 2")
    ranged.next()
    known = {"reason": "Migration", "owner": "claims-team", "expires": ranged.night + timedelta(days=1)}
    matching = Suppression(name="migration", type="ANOMALY", scope={"dashboard": "claims", "widget": "Billed"}, **known)
    elsewhere = Suppression(name="elsewhere", scope={"dashboard": "claims", "slice": "TX"}, **known)
    assert [len(would_suppress(ledger, given)) for given in (matching, elsewhere)] == [1, 0]
    for suppression in (matching, elsewhere):
        save_suppression(ledger, suppression, author="test", based_on=0)
    assert [(flag.suppressed, flag.suppression, flag.incident) for flag in ranged.next()] == [(True, "migration", None)]
    assert states(ranged) == ["resolved"] and "suppressed" in ranged.folder("flags").out
    assert [flag.suppressed for flag in ranged.next()] == [False]


def test_a_suppression_hides_a_failure_only_by_naming_the_type(monitor):
    monitor.show(tile("SUM(nope)"))
    broad = Suppression(name="s", scope={"dashboard": "claims"}, reason="Noisy", owner="claims-team")
    save_suppression(monitor.folder.ledger, broad, author="test", based_on=0)
    assert [flag.suppressed for flag in monitor.next()] == [False]
    save_suppression(monitor.folder.ledger, Suppression(**dict(broad) | {"type": "FAILURE"}), author="test", based_on=1)
    assert [flag.suppressed for flag in monitor.next()] == [True]

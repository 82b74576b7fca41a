"""What `run` and `status` print for a person, who should read each thing once."""

import re

import pytest

from dashboard_monitor_tests.alerts.conftest import DUPLICATE, JUMP, NIGHT, REPAIR, TABLES, night

FAILURE = "unique_id on silver.claims failed"


def states(table):
    return re.findall(r"^  (held|check|open|last_mile) ", table, re.MULTILINE)


def test_run_does_not_repeat_the_flags_of_an_alert_that_it_printed(lake):
    night(lake)
    ran = night(lake, 1, JUMP)
    assert "[HIGH] claims: Billed" in ran.err and "Viewers see: Billed at $3,000." in ran.err
    assert re.fullmatch(r"2026-03-15: \d+ flags?, which `dashboard-monitor flags` lists\n", ran.out)
    again = night(lake, 1)
    assert "[HIGH]" not in again.err and "Billed is $3,000" in again.out


def test_verbose_lists_them_all_the_same(lake):
    night(lake)
    lake.sql(JUMP)
    ran = lake("run", "--date", "2026-03-15", "--verbose")
    assert "[HIGH] claims: Billed" in ran.err and "Billed is $3,000" in ran.out


def test_run_lists_the_flags_that_the_alert_leaves_out(lake):
    rules = [{"name": "cap", "type": "ANOMALY", "max": 0}]
    rules.append({"name": "typo", "type": "ANOMALY", "max": 0, "scope": {"widget": "gone"}})
    lake.rules("alert_rules", {"rules": rules})
    ran = night(lake)
    assert "The rule typo matches nothing" in ran.out and "The rule typo" not in ran.err
    assert "Billed" in ran.err and "Billed" not in ran.out


def test_a_hold_is_said_once_with_its_incident_and_its_alerts_deadline(lake):
    tables = TABLES | {"gold.copy": {"sql": "SELECT * FROM silver.claims"}}
    lake.configure(tables=tables, end_date="2026-03-15", timezone="Asia/Tokyo")
    night(lake)
    ran = night(lake, 1, DUPLICATE)
    assert ran.err.count(FAILURE) == 1
    rows = lake("status", "--json").json
    assert [row["kind"] for row in rows if FAILURE in row["message"]] == ["held", "held", "check", "open"]
    (incident,) = (row["subject"] for row in rows if row["kind"] == "open")
    lake("ack", incident, "--reason", "Looking")
    table = lake("status").out
    assert (states(table), table.count(FAILURE)) == (["held"], 1)
    assert all(words in table for words in ("gold.claims", "gold.copy", f"{incident} (critical, acknowledged)"))
    assert all("OVERDUE since 2026-03-17 02:00 JST." in said for said in (table, ran.err))


@pytest.mark.parametrize("daily", [False, True])
def test_a_warning_shares_a_row_with_its_incident_and_its_next_step_ends_it(lake, daily):
    check = {"unique": ["id"], "blocking": False, "severity": "high"} | ({"schedule": "daily"} if daily else {})
    lake.configure(tables=TABLES | {"silver.claims": {"checks": [check]}}, end_date=NIGHT)
    said = night(lake, 0, DUPLICATE).err
    said += lake("gate", "silver.claims", "--daily", "--date", NIGHT).err if daily else ""
    table = lake("status").out
    assert states(table) == ["check"] and re.search(r"Incident: \S+", said)[0] in table
    lake.sql(REPAIR)
    assert "[RESOLVED]" in lake(*re.search(r"Next: .*?`dashboard-monitor (.*?)`", said)[1].split()).err


def test_a_failed_reference_shares_a_row_with_its_incident(lake):
    lake.configure(end_date=NIGHT)
    lake.rules("metrics", {"metrics": {"billed": {"titles": ["Billed"], "reference": "SELECT 1"}}})
    said = night(lake).err
    table = lake("status").out
    assert states(table) == ["last_mile"] and re.search(r"Incident: \S+", said)[0] in table
    assert said.count("its reference gives") == 1

"""Running a night again supersedes what it recorded, and keeps it."""

from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage


def test_a_bad_load_that_was_mended_by_noon_stays_on_record(monitor):
    monitor.backfill(11)
    monitor.spoil("UPDATE gold.daily SET amount = amount * 100 WHERE TONIGHT")
    raised = monitor.next()
    monitor.folder.sql("UPDATE gold.daily SET amount = amount / 100 WHERE amount > 100")
    assert monitor.again() == []

    assert monitor.folder("flags", "--json").json == []
    kept = monitor.folder("flags", "--superseded", "--json").json
    assert sorted(flag["message"] for flag in kept) == sorted(flag.message for flag in raised) != []
    seen = monitor.folder.ledger.select(Observation, monitor.night, stage=Stage.KPIS)
    assert [each.value for each in sorted(seen, key=lambda each: each.seen_at)] == [1_200_000, 12_000]
    night = f"date = '{monitor.night}'"
    assert monitor.folder.query_ledger(f"SELECT value FROM dashboard_kpi_snapshot WHERE {night}") == [(12_000,)]


def test_a_bad_reload_keeps_the_title_that_people_were_told_and_makes_the_incident_worse(monitor):
    monitor.backfill(11)
    monitor.spoil("UPDATE gold.daily SET amount = amount / 2 WHERE TONIGHT")
    monitor.next()
    (first,) = monitor.incidents
    monitor.again()
    assert [(each.message, each.urgency, each.latest) for each in monitor.incidents] == [
        (first.message, first.urgency, "")
    ]
    monitor.folder.sql("UPDATE gold.daily SET amount = amount * 6 WHERE amount < 10")
    monitor.again()
    (second,) = monitor.incidents
    assert (second.message, second.urgency) == (first.message, first.urgency + 1)
    assert "is 6,000" in second.message and "is 36,000" in second.latest


def test_a_definition_is_stored_once_however_many_nights_use_it(monitor):
    monitor.backfill(5)
    monitor.next()
    assert monitor.folder.query_ledger("SELECT count(*) FROM definitions WHERE widget = 'billed'") == [(1,)]
    assert len({kpi.sql for kpi in monitor.folder.kpis()}) == 6

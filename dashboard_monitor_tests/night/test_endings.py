"""How an incident ends, and what it then says."""

from datetime import date

import pytest

from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor.ledger.rules import current_rules, save_rule
from dashboard_monitor.night.dossiers import HistoryReader
from dashboard_monitor.project.rules import Band, Severity
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY

COUNT = tile("COUNT(DISTINCT status)", "statuses", title="Statuses")


@pytest.fixture
def learned(monitor):
    monitor.show(BILLED, COUNT)
    monitor.backfill(13)
    return monitor


def cut(monitor, factor, nights="day > '2026-03-09'"):
    monitor.spoil(f"UPDATE gold.daily SET amount = amount * {factor} WHERE {nights}")


def loud(monitor):
    return [each for each in monitor.incidents if each.severity != "info"]


def alerts(flags):
    return {flag.name for flag in flags if flag.severity != "info"}


def accept(monitor, *options):
    return monitor.folder("accept", *options, "--reason", "As planned", "--by", "finance")


def test_a_lasting_fault_is_one_incident_under_one_title_until_it_is_mended(learned):
    cut(learned, 0.75)
    nights = [(learned.next(), *loud(learned))[1:] for _ in range(6)]
    assert len({(each.id, each.message) for (each,) in nights}) == 1
    assert "It has been steady at this level for 6 nights" in nights[-1][0].next_step
    cut(learned, 1 / 0.75)
    assert not alerts(learned.next())
    assert [each.ending.sentence for each in loud(learned)] == [
        "Recovered: Billed is 12,000. That is its newest day; 2026-03-10 now shows 12,000, so it has been mended. "
        "That says nothing of the later flagged nights, up to 2026-03-15. It was 9,000 on 2026-03-10."
    ]
    assert not alerts(learned.next())


def test_a_new_fault_is_news_beside_an_acknowledged_one(learned):
    cut(learned, 0.75)
    learned.next()
    (first,) = loud(learned)
    learned.folder("ack", first.id, "--reason", "On it")
    learned.spoil("UPDATE gold.daily SET status = 'paid' WHERE TONIGHT")
    learned.next()
    assert {each.state: each.message.split()[0] for each in loud(learned)} == {
        "acknowledged": "Billed",
        "opened": "Statuses",
    }
    cut(learned, 0.1, "TONIGHT")
    learned.next()
    assert [each.urgency for each in loud(learned) if each.id == first.id] == [1]


def test_the_new_normal_ends_it_at_once_and_can_be_undone(learned):
    cut(learned, 0.75)
    learned.next()
    (incident,) = loud(learned)
    assert "claims: Billed is accepted as the new normal from 2026-03-10." in accept(learned, incident.id).out
    assert loud(learned)[0].ending.sentence == (
        "Accepted as the new normal by finance: As planned. Billed was 9,000 on 2026-03-10, where 12,000 was expected."
    )
    assert not alerts(learned.next())
    assert accept(learned, incident.id, "--undo").code == 0
    (flag,) = (flag for flag in learned.next() if flag.name == "Billed")
    assert (flag.expected, flag.since) == (12_000, date(2026, 3, 10))
    assert accept(learned, incident.id, "--undo").code == 2


def test_a_one_off_teaches_nothing_even_if_its_night_is_run_again(learned):
    cut(learned, 0.3, "TONIGHT")
    learned.next()
    assert accept(learned, loud(learned)[0].id, "--one-off").code == 0
    assert loud(learned)[0].ending.kind == "one_off"
    assert not alerts(learned.again()) and not alerts(learned.next())
    cut(learned, 0.9, "TONIGHT")
    assert alerts(learned.next()) == {"Billed"}


def test_some_of_an_incidents_series_can_be_accepted(learned):
    cut(learned, 0.75)
    learned.spoil("UPDATE gold.daily SET status = 'paid' WHERE day > '2026-03-09'")
    before = alerts(learned.next())
    (incident,) = loud(learned)
    assert accept(learned, incident.id, "--only", "Nothing").code == 2
    assert f"{incident.id} stays open" in accept(learned, incident.id, "--only", "billed").out
    assert alerts(learned.next()) == before - {"Billed"} != before


def test_two_unrelated_edits_are_two_incidents(learned):
    learned.show(tile("SUM(amount) * 2", "billed", title="Billed"), tile("COUNT(1)", "statuses", title="Statuses"))
    learned.next()
    first, second = loud(learned)
    accept(learned, first.id)
    assert [each.id for each in open_incidents(learned.folder.ledger) if each.severity != "info"] == [second.id]


def test_a_wider_rule_or_a_removed_tile_is_no_recovery(learned):
    learned.show(tile("SUM(amount) * 0.9", "billed", title="Billed"), tile("COUNT(1)", "statuses", title="Statuses"))
    learned.next()
    rule = next(rule for rule in current_rules(learned.folder.ledger) if rule.name == "tile-band")
    save_rule(learned.folder.ledger, rule.model_copy(update={"band": Band(min_percent=20)}), author="me", based_on=1)
    learned.show(tile("SUM(amount) * 0.9", "billed", title="Billed"))
    learned.next()
    assert sorted(each.ending.sentence for each in loud(learned)) == [
        "Retired: its rule, tile-band, was changed or removed. Billed is 10,800. It was 10,800 on 2026-03-10.",
        "Retired: what it was about is not being monitored any more. "
        "Statuses was 1,000 on 2026-03-10, where 2 was expected.",
    ]


@pytest.mark.parametrize("is_emptied", [False, True])
def test_a_dashboard_that_leaves_is_flagged_until_it_returns(monitor, is_emptied):
    path = monitor.folder.dashboard(board(data(YESTERDAY), tile("MAX(n)", "top")), "finance")
    monitor.next()
    content = path.read_text()
    monitor.folder.dashboard(board(data(YESTERDAY)), "finance") if is_emptied else path.unlink()
    for _ in range(2):
        assert [(flag.type, flag.dashboard) for flag in monitor.next() if flag.severity == "high"] == [
            ("FAILURE", "finance")
        ]
    path.write_text(content)
    monitor.next()
    assert [each.ending.kind for each in loud(monitor)] == ["recovered"]


def test_a_rule_and_a_binding_that_now_match_nothing_are_flagged(monitor):
    scoped = {"type": "ANOMALY", "max": 10**6}
    rules = [{"name": name, "scope": {"widget": name}} | scoped for name in ("billed", "typo")]
    monitor.folder.rules("alert_rules", {"rules": rules})
    monitor.folder.rules("metrics", {"metrics": {"m": {"tiles": [{"dashboard": "claims", "widget": "billed"}]}}})
    assert [(flag.severity, flag.message) for flag in monitor.next()] == [
        ("info", "The rule typo matches nothing, so it checks nothing.")
    ]
    monitor.show(tile("SUM(amount)", "other", title="Revenue"))
    for _ in range(2):
        assert {flag.message.partition(" matches")[0] for flag in monitor.next() if flag.severity == "high"} == {
            "The rule billed",
            "The binding of claims/billed to the metric m",
        }


def test_an_edit_to_a_tables_own_sql_is_the_cause(learned):
    for amount in ("amount", "amount * 1.609"):
        learned.folder.configure(tables={"gold.daily": {"sql": f"SELECT day, {amount} AS amount FROM silver.daily"}})
        cut(learned, 1.609 if "1.609" in amount else 1, "TONIGHT")
        flags = learned.next()
    (flag,) = (flag for flag in flags if flag.name == "Billed")
    assert flag.cause.startswith("The SQL of gold.daily was edited for 2026-03-11: changed from amount AS amount to")


def test_a_typed_date_that_has_passed_is_the_cause(monitor):
    monitor.show(BILLED, sql="SELECT * FROM gold.daily WHERE day < current_date() AND day <= '2026-03-09'")
    monitor.backfill(14)
    for _ in range(2):
        (flag,) = (flag for flag in monitor.next() if flag.name == "Billed")
        assert "Its rows stop at 2026-03-09" in flag.cause


def test_a_leap_long_after_a_fault_began_is_news_although_it_reads_the_same_column(monitor):
    last_month = data("SELECT * FROM gold.daily WHERE day < '2026-03-01' AND day < current_date()", name="closed")
    closed = tile("SUM(amount)", "closed", on="closed", title="February")
    monitor.folder.dashboard(board([data(YESTERDAY), last_month], BILLED, closed))
    monitor.night = date(2026, 3, 12)
    monitor.backfill(12)
    cut(monitor, 0.75, "day > '2026-03-12'")
    for _ in range(4):
        monitor.next()
    cut(monitor, 0.75, "day < '2026-03-01'")
    monitor.next()
    assert {each.message.split()[0]: each.state for each in loud(monitor)} == {
        "Billed": "continuing",
        "February": "opened",
    }


def test_an_accepted_level_is_not_news_while_it_fills_a_rolling_window(monitor):
    monitor.show(BILLED, sql="SELECT * FROM gold.daily WHERE day BETWEEN current_date() - 7 AND current_date() - 1")
    monitor.night = date(2026, 3, 10)
    monitor.backfill(13)
    cut(monitor, 1.4, "day > '2026-03-10'")
    monitor.next()
    accept(monitor, loud(monitor)[0].id)
    assert all("Billed" not in alerts(monitor.next()) for _ in range(13))


def test_a_rule_that_is_made_to_only_inform_is_no_recovery(learned):
    learned.show(tile("SUM(amount) * 0.9", "billed", title="Billed"), COUNT)
    learned.next()
    rule = next(rule for rule in current_rules(learned.folder.ledger) if rule.name == "tile-band")
    save_rule(learned.folder.ledger, rule.model_copy(update={"severity": Severity.INFO}), author="me", based_on=1)
    learned.next()
    assert [each.ending.kind for each in loud(learned)] == ["retired"]


def test_a_broken_tile_that_becomes_unsupported_has_not_recovered(monitor):
    monitor.show(tile("SUM(nope)", "billed", title="Billed"))
    monitor.next()
    monitor.show(tile("SUM(AI_QUERY('model', memo))", "billed", title="Billed"))
    assert [flag.severity for flag in monitor.next()] == ["info"]
    assert [each.ending.kind for each in loud(monitor)] == ["retired"]


def test_a_bad_night_that_is_backfilled_into_a_gap_spoils_no_later_night(learned):
    cut(learned, 0.5, "TONIGHT")
    gap = learned.night = date(2026, 3, 10)
    for _ in range(4):
        learned.next()
    last, learned.night = learned.night, gap
    learned.backfill(1)
    assert "Billed" in alerts(learned.folder.flags(gap, gap))
    history = (
        HistoryReader(learned.folder.ledger, last, last)
        .read({kpi.series.entity for kpi in learned.folder.kpis()})
        .history
    )
    assert not history.episodes(last).open_series


def test_a_weekend_with_no_rows_does_not_end_a_flag_that_informs(monitor):
    monitor.folder.rules("alert_rules", {"calendar": [{"name": "close", "dates": ["2026-03-13"]}]})
    monitor.spoil("DELETE FROM gold.daily WHERE isodow(day) > 5")
    monitor.show(tile("COUNT_IF(amount > 13)", "large", title="Large"))
    monitor.night = date(2026, 3, 12)
    monitor.backfill(18)
    cut(monitor, 3, "TONIGHT")

    def endings():
        monitor.next()
        return [s.ending for each in monitor.incidents for s in each.symptoms if s.type == "ANOMALY"]

    assert [endings() for _ in range(3)] == [[None]] * 3
    assert [each.sentence for each in endings()] == ["Recovered: Large is 200. It was 1,000 on 2026-03-13."]


def test_a_recovery_is_not_told_of_a_tile_that_has_gone_wrong_again(learned):
    cut(learned, 0.75, "TONIGHT OR day = '2026-03-15'")
    learned.spoil("UPDATE gold.daily SET status = 'paid' WHERE day BETWEEN '2026-03-10' AND '2026-03-14'")
    for _ in range(6):
        learned.next()
    (ended,) = (each for each in loud(learned) if each.ending)
    assert "Recovered: Billed" not in ended.ending.sentence and "incident of its own" in ended.ending.sentence

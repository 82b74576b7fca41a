"""A flagged day keeps the dashboards that still show it from being right, after its incident has ended."""

from datetime import date

import pytest

from dashboard_monitor.errors import EngineError
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.night import detection
from dashboard_monitor.operations.health import assess
from dashboard_monitor.project.rules import Suppression
from dashboard_monitor.sql.viewers import Viewer
from dashboard_monitor_tests.banners import banner
from dashboard_monitor_tests.builders import board, data, line, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY
from dashboard_monitor_tests.night.test_endings import accept, alerts, cut, loud
from dashboard_monitor_tests.operations.test_banner import settle, told

LAST_DAYS = "SELECT * FROM gold.daily WHERE day BETWEEN current_date() - {} AND current_date() - 1"
ALL_TIME = "SELECT * FROM gold.daily WHERE day < current_date()"
WINDOW = tile("MAX(amount)", "window", on="window", title="Window")
"""No loss of amounts moves it, so it is never flagged itself."""
BAD_DAY = "day = '2026-03-10'"
RIGHT, FLAGGED, UNCHECKED = {"claims": "right"}, {"claims": "flagged"}, {"claims": "not_evaluated"}


def start(monitor, window=LAST_DAYS.format(4), daily=YESTERDAY, widget=BILLED):  # noqa: B008
    """Texas loses half of its amounts on 10 March. Returns the incident's id."""
    monitor.folder.dashboard(board([data(daily), data(window, name="window")], widget, WINDOW))
    monitor.backfill(12)
    spoil(monitor)
    assert alerts(monitor.next())
    return loud(monitor)[0].id


def spoil(monitor, day=BAD_DAY, factor=0.5):
    cut(monitor, factor, f"{day} AND state = 'TX'")


def states(monitor):
    monitor.folder.configure(
        **monitor.folder.project.settings.model_dump(mode="json", include={"slice_by"}), end_date=monitor.night
    )
    return {
        each.name: each.state
        for each in assess(monitor.folder.project, monitor.folder.ledger, monitor.night).dashboards
    }


def after(monitor, nights=1):
    for _ in range(nights):
        assert not alerts(monitor.next())
    return states(monitor)


def said(monitor):
    return [(row["kind"], row["message"]) for row in monitor.folder("status", "--json").json if "days" in row]


def test_it_counts_until_no_widget_covers_it_at_one_statement_a_night(monitor, asked):
    incident = start(monitor)
    assert states(monitor) == FLAGGED and not said(monitor)
    asked.clear()
    assert after(monitor) == FLAGGED and not loud(monitor)[0].is_open
    assert said(monitor) == [
        (
            "unmended",
            "2026-03-10 has not been mended, and is in Window: Billed for 2026-03-10 still shows 10,500. "
            f"Mend the rows. If they are right, `dashboard-monitor accept {incident} --one-off --reason TEXT`.",
        )
    ]
    assert after(monitor, 2) == FLAGGED and not loud(monitor)
    assert after(monitor, 2) == RIGHT and asked == [date(2026, 3, 10)] * 3
    assert not monitor.folder.query_ledger("FROM monitoring_flags WHERE date > '2026-03-10' AND severity <> 'info'")


def test_a_mend_clears_it_and_a_rerun_takes_the_place_of_the_nights_looks(monitor, asked):
    start(monitor)
    after(monitor)
    for factor, state in [(1, FLAGGED), (2, RIGHT), (1, RIGHT), (0.5, FLAGGED), (1.2, FLAGGED), (2 / 1.2, RIGHT)]:
        spoil(monitor, factor=factor)
        monitor.again()
        assert states(monitor) == state
    asked.clear()
    assert after(monitor) == RIGHT and asked == [date(2026, 3, 10)] * 3  # Billed, its slices and its Texas


def test_every_flagged_day_must_be_mended(monitor):
    start(monitor)
    spoil(monitor, "day = '2026-03-11'")
    monitor.next()
    assert after(monitor) == FLAGGED
    assert said(monitor)[0][1].startswith("2026-03-10 and 2026-03-11 have not been mended")
    spoil(monitor, factor=2)
    assert after(monitor) == FLAGGED and said(monitor)[0][1].startswith("2026-03-11 has not been mended")


def test_it_can_be_accepted_after_its_incident_has_ended_and_that_can_be_undone(monitor, asked):
    incident = start(monitor)
    after(monitor)
    assert "Billed is accepted as a one-off on 2026-03-10." in accept(monitor, incident).out
    asked.clear()
    assert states(monitor) == after(monitor) == RIGHT and not asked
    assert "was resolved" in accept(monitor, incident).err
    assert accept(monitor, incident, "--undo").code == 0
    assert states(monitor) == after(monitor) == FLAGGED and not loud(monitor)


def test_a_later_suppression_covers_it(monitor):
    start(monitor)
    after(monitor)
    known = Suppression(name="known", scope={"widget": "billed"}, reason="Noise", owner="finance")
    save_suppression(monitor.folder.ledger, known, author="finance", based_on=0)
    assert states(monitor) == RIGHT


def test_a_new_fault_is_still_news(monitor):
    first = start(monitor)
    after(monitor)
    spoil(monitor, "day = '2026-03-12'")
    assert "Billed" in alerts(monitor.next())
    assert [(each.state, each.id == first) for each in loud(monitor)] == [("opened", False)]


def test_the_days_of_several_incidents_share_a_line_and_are_accepted_apart(monitor):
    first = start(monitor)
    after(monitor)
    spoil(monitor, "day = '2026-03-12'")
    monitor.next()
    second = loud(monitor)[0].id
    assert after(monitor) == FLAGGED
    ((_, line),) = said(monitor)
    assert line.startswith("2026-03-10 and 2026-03-12 have not been mended")
    assert line.endswith(f"accept {first} --one-off --reason TEXT`, and likewise {second}.")
    accept(monitor, first)
    assert states(monitor) == FLAGGED and said(monitor)[0][1].startswith("2026-03-12 has not been mended")


@pytest.mark.parametrize("why", ["it fails", "no statement is left"])
def test_a_day_that_could_not_be_looked_at_has_not_been_checked(monitor, monkeypatch, why):
    def unreachable(*_):
        raise EngineError("the warehouse has stopped")

    start(monitor)
    spoil(monitor, factor=2)
    monkeypatch.setattr(detection, *(("_ask", unreachable) if why == "it fails" else ("_MOST_LOOKS", 0)))
    assert after(monitor) == UNCHECKED
    assert said(monitor)[0][1].startswith("2026-03-10 has not been checked again, and is in Window: Billed showed")


def halve(monitor):
    """The day is flagged, and then restored. Nevada is so small that the total is within its band without it."""
    monitor.spoil("DELETE FROM gold.daily WHERE state = 'NV' AND n >= 100")
    monitor.folder.dashboard(board([data(YESTERDAY), data(LAST_DAYS.format(4), name="window")], BILLED, WINDOW))
    monitor.backfill(12)
    cut(monitor, 0.5, BAD_DAY)
    assert "Billed" in alerts(monitor.next())
    cut(monitor, 2, BAD_DAY)


@pytest.mark.parametrize(
    ("slip", "shows"),
    [("DELETE FROM gold.daily", "has no rows"), ("UPDATE gold.daily SET amount = amount / 2", "shows 150")],
)
def test_a_reload_that_spoils_a_slice_is_no_mend(monitor, slip, shows):
    halve(monitor)
    nevada = f"WHERE {BAD_DAY} AND state = 'NV'"
    monitor.spoil(f"CREATE TABLE kept AS FROM gold.daily {nevada}; {slip} {nevada}")
    assert after(monitor) == FLAGGED and f"but state NV {shows}. Mend the rows" in said(monitor)[0][1]
    assert f"but state NV {shows}, so it has changed but is not back to normal" in loud(monitor)[0].ending.sentence
    monitor.spoil(f"DELETE FROM gold.daily {nevada}; INSERT INTO gold.daily FROM kept")
    monitor.again()
    assert states(monitor) == RIGHT


def test_a_day_whose_slices_could_not_be_looked_at_has_not_been_checked(monitor, monkeypatch):
    halve(monitor)
    monkeypatch.setattr(detection, "_MOST_LOOKS", 1)
    assert after(monitor) == UNCHECKED
    assert "now shows 9,300, but it could not be checked in full." in loud(monitor)[0].ending.sentence


def test_an_edited_widget_is_looked_at_as_it_was(monitor):
    start(monitor)
    edited = [data(f"{YESTERDAY} AND n >= 0"), data(LAST_DAYS.format(4), name="window")]
    monitor.folder.dashboard(board(edited, BILLED, WINDOW))
    assert after(monitor) == FLAGGED and "still shows 10,500. The widget has been edited since." in said(monitor)[0][1]
    assert "so it has not been mended" in loud(monitor)[0].ending.sentence
    spoil(monitor, factor=2)
    assert after(monitor) == RIGHT


def test_a_day_is_unchecked_once_its_old_definition_no_longer_runs(monitor):
    start(monitor, daily=f"{YESTERDAY} AND memo = 'note'")
    assert after(monitor) == FLAGGED
    monitor.spoil("ALTER TABLE gold.daily RENAME memo TO remark")
    monitor.folder.dashboard(board([data(YESTERDAY), data(LAST_DAYS.format(4), name="window")], BILLED, WINDOW))
    monitor.next()
    ((kind, line),) = said(monitor)
    assert kind == "not_evaluated" and "The widget has been edited since. Check the rows." in line


@pytest.mark.parametrize(("has_an_end", "state"), [(True, FLAGGED), (False, UNCHECKED)])
@pytest.mark.parametrize("is_made_up", [False, True])
def test_a_total_of_all_time_counts_its_own_flag_until_it_is_made_up(monitor, has_an_end, state, is_made_up):
    def load(rows="true"):
        monitor.spoil(f"INSERT INTO gold.daily FROM feed WHERE TONIGHT AND {rows}")
        return alerts(monitor.next())

    monitor.night = date(2026, 3, 5)
    monitor.spoil("CREATE TABLE feed AS FROM gold.daily; DELETE FROM gold.daily WHERE day > '2026-03-05'")
    monitor.show(BILLED, sql=ALL_TIME if has_an_end else "SELECT * FROM gold.daily")
    if has_an_end:
        monitor.backfill(12)
    for _ in range(4 if has_an_end else 11):
        load()
    assert load("n >= 500")
    night = monitor.night
    if is_made_up:
        monitor.spoil(f"INSERT INTO gold.daily FROM feed WHERE day = '{night}' AND n < 500")
    assert not all(load() for _ in range(5)) and not any(each.is_open for each in loud(monitor))
    assert states(monitor) == (RIGHT if is_made_up else state)
    if not is_made_up:
        assert said(monitor)[0][1].startswith(f"A day up to {night} has not been")
        assert accept(monitor, loud(monitor)[0].id).code == 0 and states(monitor) == RIGHT


def test_a_tile_that_follows_the_data_leaves_its_day_unchecked_in_a_wider_window_only(monitor):
    newest = "SELECT * FROM gold.daily WHERE day = (SELECT MAX(day) FROM gold.daily WHERE memo = 'in')"
    monitor.folder.dashboard(board(data(newest), BILLED))
    monitor.folder.dashboard(board(data(LAST_DAYS.format(4), name="window"), WINDOW), "wider")
    for factor in (1, 1, 0.25, 1):
        monitor.spoil(f"UPDATE gold.daily SET memo = 'in', amount = amount * {factor} WHERE TONIGHT")
        monitor.next()
    assert states(monitor) == RIGHT | {"wider": "not_evaluated"}


def test_a_day_that_only_a_datasets_statistic_flagged_is_unchecked_until_it_is_accepted(monitor):
    noted = tile("MAX(LENGTH(memo))", on="window")
    monitor.folder.dashboard(board([data(YESTERDAY), data(LAST_DAYS.format(4), name="window")], BILLED, noted))
    monitor.backfill(12)
    monitor.spoil("UPDATE gold.daily SET memo = NULL WHERE TONIGHT AND n < 700")
    assert alerts(monitor.next())
    incident = loud(monitor)[0].id
    monitor.spoil("UPDATE gold.daily SET memo = 'note'")
    assert after(monitor) == UNCHECKED
    assert accept(monitor, incident).code == 0 and states(monitor) == RIGHT


def test_days_take_turns_when_statements_are_short(monitor, monkeypatch, asked):
    start(monitor, LAST_DAYS.format(7))
    spoil(monitor, "day = '2026-03-11'")
    monitor.next()
    monkeypatch.setattr(detection, "_MOST_LOOKS", 1)
    asked.clear()
    assert after(monitor, 3) == FLAGGED and [each.day for each in asked] == [10, 11, 10]


def test_a_total_of_all_time_counts_it_for_a_while(monitor, monkeypatch):
    monkeypatch.setattr("dashboard_monitor.detect.widgets_showing.NIGHTS_WITHOUT_A_WINDOW", 2)
    start(monitor, ALL_TIME)
    assert [after(monitor), after(monitor)] == [FLAGGED, RIGHT]


def test_other_dashboards_count_it_if_they_read_the_same_data(monitor):
    monitor.spoil("CREATE VIEW gold.seen AS FROM gold.daily; CREATE TABLE gold.apart AS FROM gold.daily")
    for name, table, formula in [
        ("same", "daily", "MAX(amount)"),
        ("view", "seen", "MAX(amount)"),
        ("column", "daily", "MAX(n)"),
        ("table", "apart", "MAX(amount)"),
    ]:
        monitor.folder.dashboard(board(data(LAST_DAYS.format(4).replace("daily", table)), tile(formula)), name)
    monitor.folder.dashboard(board(data(YESTERDAY.replace("*", "SIGN(amount) AS paid")), tile("SUM(paid)")), "daily")
    monitor.folder("status")  # which reads the views
    start(monitor, YESTERDAY, widget=tile("AVG(amount)"))
    expected = {"same": "flagged", "view": "flagged", "column": "right", "table": "right", "daily": "right"}
    assert states(monitor) == expected | FLAGGED
    assert after(monitor) == expected | RIGHT


def test_a_daily_chart_counts_its_own_flagged_day(monitor):
    start(monitor, "SELECT 1 AS amount", ALL_TIME, line("DAY"))
    assert after(monitor) == FLAGGED and "for 2026-03-10 still shows 10,500" in said(monitor)[0][1]
    spoil(monitor, factor=2)
    monitor.next()
    assert states(monitor) == RIGHT


@pytest.mark.parametrize("window", [LAST_DAYS.format(3), f"{ALL_TIME} AND day >= '2026-02-21'"])
def test_a_window_of_many_days_is_right_again_once_its_excess_is_mended(monitor, window):
    monitor.show(BILLED, sql=window)
    monitor.backfill(14)
    cut(monitor, 4, BAD_DAY)
    assert alerts(monitor.next())
    cut(monitor, 0.25, BAD_DAY)
    assert after(monitor) == RIGHT


def test_a_total_to_date_that_recovers_without_a_mend_still_counts_the_day(monitor):
    monitor.show(BILLED, sql=f"{ALL_TIME} AND day >= '2026-02-21'")
    monitor.backfill(14)
    monitor.spoil(f"DELETE FROM gold.daily WHERE {BAD_DAY} AND n < 500")
    assert alerts(monitor.next())
    for _ in range(20):
        if not alerts(monitor.next()):
            break
    assert not any(each.is_open for each in loud(monitor)) and states(monitor) == FLAGGED
    assert said(monitor)[0][1].startswith(
        "A day from 2026-02-21 to 2026-03-10 has not been mended, and may be in Billed: "
        "Billed for 2026-02-21 to 2026-03-10 still shows 210,000"
    )


def test_a_chart_by_week_counts_its_flagged_week_until_it_is_mended(monitor):
    monitor.show(line("WEEK"), sql=f"{ALL_TIME} AND day >= '2026-02-23'")
    monitor.folder.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 90_000}]})
    cut(monitor, 3, BAD_DAY)
    for night in (15, 22):
        monitor.night = date(2026, 3, night)
        monitor.again()
    assert not any(each.is_open for each in loud(monitor)) and states(monitor) == FLAGGED
    assert "for 2026-03-09 to 2026-03-15 still shows 108,000" in said(monitor)[0][1]
    cut(monitor, 1 / 3, BAD_DAY)
    monitor.again()
    assert not said(monitor)


def test_one_tenants_day_shows_to_that_tenant_alone(monitor):
    folder, own = monitor.folder, " AND state = __aibi_external_value"
    viewers = {name: {"external_value": name} for name in ("TX", "CA")}
    settle(folder, date(2026, 3, 11), viewers=viewers)
    start(monitor, LAST_DAYS.format(4) + own, YESTERDAY + own)
    monitor.next()
    told(folder)
    texas, california = (banner(folder, viewer=Viewer(name, name))[0] for name in viewers)
    assert "may be wrong" in texas and "has passed its checks" in california

"""A dashboard whose daily feed has stopped is stale, though its numbers stand still and no rule objects."""

from collections import defaultdict
from datetime import date, timedelta

from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.operations.health import assess
from dashboard_monitor.project.rules import Suppression
from dashboard_monitor.sql.viewers import Viewer
from dashboard_monitor_tests.banners import banner, pasted
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import Lake
from dashboard_monitor_tests.monitor import Monitor
from dashboard_monitor_tests.operations.test_banner import RIGHT, UNDATED, settle, told
from dashboard_monitor_tests.operations.test_data_dates import GATED, NEWEST, ORDERS, land, show

STOPPED = (
    "Newer data was expected and has not come, so this shows the data up to {} March 2026, "
    "and some figures may be out of date."
)


def march(day):
    """The 2nd is a Monday."""
    return date(2026, 3, 1) + timedelta(days=day - 1)


def test_a_feed_that_stops_is_stale_from_the_second_night_until_rows_come(empty_folder):
    folder, states = empty_folder, {}
    show(folder, NEWEST)
    for day in range(2, 11):
        settle(folder, march(day))
        land(folder, "gold.orders", march(min(day, 8)))
        assert Monitor(folder, march(day)).again() == []
        states[day] = assess(folder.project, folder.ledger, march(day)).dashboards[0].state
    assert states == dict.fromkeys(range(2, 10), "right") | {10: "stale"}
    assert told(folder) == (STOPPED.format(8), march(8))
    (row,) = (each for each in folder("status", "--json").json if each["kind"] == "stopped")
    assert (row["subject"], row["dataset"], row["last_day"]) == ("claims", "d0", "2026-03-08")
    assert row["message"] == (
        "The rows of the dataset d0 end on 2026-03-08, going by its column day. It usually has new rows every night. "
        "A freshness check on its table would alert, and would decide this instead. "
        "If no more rows are due, add a suppression for that dataset and column."
    )
    assert open_incidents(folder.ledger) == []

    settle(folder, march(11))
    land(folder, "gold.orders", march(11))
    Monitor(folder, march(11)).again()
    assert told(folder) == (RIGHT.format(11), march(11))


def stops(folder, night):
    """The concerns, as a dashboard may also be flagged."""
    return [each for each in assess(folder.project, folder.ledger, night).concerns if each.kind == "stopped"]


def stop_on_the_8th(folder, **settings):
    for day in range(2, 11):
        settle(folder, march(day), **settings)
        land(folder, "gold.orders", march(min(day, 8)))
        Monitor(folder, march(day)).again()


def test_only_feeds_that_stop_are_stale(empty_folder):
    """Each is a dashboard over a table that has the rows of the days for which its condition holds that night."""
    weekday, stop, from_the_13th = "isodow(day) < 6", "day <= '2026-03-11'", list(range(13, 21))
    feeds = {
        "steady": ("TRUE", "day", []),
        "all time": (stop, "day", from_the_13th),
        "times": (stop, "day + INTERVAL 23 HOURS AS at", from_the_13th),
        "dated by its load": (stop, "day + 1 AS day", from_the_13th),
        "weekdays": (weekday, "day", []),
        "weekdays that stop": (f"{weekday} AND day <= '2026-03-06'", "day", [10, 11, 12, *from_the_13th]),
        "sunday to thursday": ("isodow(day) NOT IN (5, 6)", "day", []),
        "in arrears": ("day <= night - 3", "day", []),
        "weekdays in arrears": (f"{weekday} AND day <= night - 3", "day", []),
        "arrears that stop": (f"day <= night - 3 AND {stop}", "day", [16, 17, 18, 19, 20]),
        "one late load": ("day < night OR night <> '2026-03-12'", "day", []),
        "closed": ("day NOT BETWEEN '2026-03-12' AND '2026-03-16'", "day", []),
        "not closed": ("day NOT BETWEEN '2026-03-12' AND '2026-03-16'", "day", [13, 14, 15, 16]),
        "two outages": ("dayofmonth(day) NOT IN (9, 10, 11, 12, 18, 19, 20)", "day", [10, 11, 12, 19, 20]),
        "old rows come late": (f"{stop} OR (day = '2026-03-12' AND night >= '2026-03-17')", "day", from_the_13th),
        "fridays come on monday": (f"{weekday} AND day <= night - IF(isodow(day) = 5, 3, 1)", "day", []),
        # Until its first load, nothing tells it from a daily feed that has stopped.
        "weekly loads": ("day < date_trunc('week', night)", "day", [5, 6, 7, 8]),
        "weeks": ("TRUE", "date_trunc('week', day)::DATE AS week", []),
        "months": ("TRUE", "date_trunc('month', day)::DATE AS month", []),
        "refunds": ("TRUE", f"day, IF({stop}, day, NULL) AS refunded_at", []),
        "refunds go on": (
            stop,
            "day, IF(n = 15, night - dayofmonth(night)::INT % 8, NULL) AS refunded_at",
            from_the_13th,
        ),
        "due dates": (stop, "day + 3 AS due", [17, 18, 19, 20]),
        "stopped before": ("day <= '2026-02-01'", "day", list(range(5, 21))),
        "time of the load": (stop, "day, night + 1 AS loaded", from_the_13th),
    }
    windows = {
        "drained": ("all time", "day >= current_date() - 4", from_the_13th),
        "campaign": ("steady", "day BETWEEN '2026-03-01' AND '2026-03-11'", []),
        "until": ("steady", stop, []),
        "last week": ("steady", "day = current_date() - 8", []),
    }
    folder, tables = empty_folder, {name: f"gold.{name.replace(' ', '_')}" for name in feeds}
    for name, (table, where, _) in ({name: (name, "TRUE", None) for name in feeds} | windows).items():
        folder.dashboard(board(data(f"SELECT * FROM {tables[table]} WHERE {where}"), tile("AVG(amount)")), name)
    closed = {"name": "Shut", "dates": [march(day) for day in range(12, 17)], "scope": {"dashboard": "closed"}}
    folder.rules("alert_rules", {"calendar": [closed]})
    found = defaultdict(list)
    for day in range(2, 21):
        days = f"SELECT DATE '{march(day)}' AS night, n, night - n::INT AS day FROM range({day + 50}) AS days(n)"
        loads = (
            f"CREATE OR REPLACE TABLE {tables[name]} AS SELECT 5 AS amount, {columns} FROM ({days}) WHERE {where}"
            for name, (where, columns, _) in feeds.items()
        )
        folder.sql(f"CREATE SCHEMA IF NOT EXISTS gold; {'; '.join(loads)}")
        settle(folder, march(day))
        Monitor(folder, march(day)).again()
        for each in stops(folder, march(day)):
            found[each.subject].append(day)
    assert found == {name: stale for name, (*_, stale) in (feeds | windows).items() if stale}


def test_public_holidays_are_no_stop(empty_folder):
    folder = empty_folder
    show(folder, NEWEST)
    for day in range(25, 38):  # Good Friday is on 3 April, and Easter Monday on the 6th
        settle(folder, march(day), holidays="DE")
        land(folder, "gold.orders", min(march(day - max(march(day).weekday() - 4, 0)), date(2026, 4, 2)))
        Monitor(folder, march(day)).again()
    assert stops(folder, march(37)) == []
    settle(folder, march(37))
    (stop,) = stops(folder, march(37))
    assert "on the nights of Monday, Tuesday, Wednesday, Thursday and Friday." in stop.message


def test_a_stop_never_becomes_usual_and_only_a_suppression_of_all_of_it_ends_it(empty_folder):
    folder = empty_folder
    show(folder, NEWEST)
    stop_on_the_8th(folder)
    for day in (40, 70, 100, 130, 131):
        settle(folder, night := march(day))
        Monitor(folder, night).again()
        assert told(folder) == (STOPPED.format(8), march(8))

    def suppress(name, **fields):
        made = Suppression(name=name, reason="Retired", owner="ops", **fields)
        save_suppression(folder.ledger, made, author="ops", based_on=0)
        return told(folder)[0]

    assert suppress("typed", type="ANOMALY", scope={"dashboard": "claims"}) == STOPPED.format(8)
    assert suppress("slice", scope={"dashboard": "claims", "slice": "TX"}) == STOPPED.format(8)
    assert suppress("expired", scope={"dashboard": "claims"}, expires=march(130)) == STOPPED.format(8)
    assert suppress("own", scope={"dataset": "d0", "column": "day"}) == RIGHT.format(8)


def test_neither_the_banner_nor_a_dataset_that_no_widget_reads_is_a_feed(empty_folder):
    folder = empty_folder
    settle(folder)
    own = board([data("SELECT amount FROM gold.orders"), data(ORDERS, name="unread")], tile("AVG(amount)"))
    folder.dashboard(own)
    folder.dashboard(pasted(own, folder("banner", "claims").json))
    for day in range(2, 11):
        settle(folder, march(day))
        land(folder, "gold.orders", march(min(day, 8)))
        Monitor(folder, march(day)).again()
        told(folder)
    assert told(folder) == (UNDATED.format(10), None)


def test_a_tenant_is_told_of_a_stop_but_of_no_day_that_may_be_anothers(empty_folder):
    folder = empty_folder
    folder.dashboard(board(data(ORDERS), tile("MAX(CASE WHEN state = __aibi_external_value THEN 1 ELSE 0 END)")))
    stop_on_the_8th(folder, viewers={"nevada": {"external_value": "NV"}})
    assert len(stops(folder, march(10))) == 1
    undated = STOPPED.replace("up to", "as it stood on").format(10), None
    assert told(folder) == banner(folder, viewer=Viewer("nevada", "NV")) == undated


def test_a_hold_or_a_freshness_check_decides_instead(empty_folder):
    folder = empty_folder
    show(folder, NEWEST)

    def night(day, *checks, amount=5):
        orders = GATED["gold.orders"]
        settle(folder, march(day), tables={"gold.orders": orders | {"checks": [*orders["checks"], *checks]}})
        land(folder, "silver.orders", march(min(day, 8)), amount)
        Lake(folder).night(march(day))
        Monitor(folder, march(day)).again()
        return assess(folder.project, folder.ledger, march(day)).dashboards[0].state, len(stops(folder, march(day)))

    assert [night(day) for day in range(2, 11)][-2:] == [("right", 0), ("stale", 1)]
    assert night(11, {"freshness": {"column": "day", "within": "10d"}}) == ("right", 0)
    learning = {"freshness": {"column": "day"}, "where": "day > '2026-03-01'"}
    assert night(12, learning) == ("stale", 1)
    assert night(13, {"freshness": {"column": "day", "within": "1d"}, "blocking": False}) == ("stale", 1)
    assert "has failed a freshness check too" in stops(folder, march(13))[0].message
    assert night(14, amount=-1) == ("held", 0)


def test_a_dataset_that_is_renamed_or_copied_during_a_stop_is_still_stale(empty_folder):
    folder = empty_folder
    show(folder, NEWEST)
    stop_on_the_8th(folder)
    for name in ("claims", "copy"):
        folder.dashboard(board(data(NEWEST, name="renamed"), tile("MAX(amount)", on="renamed")), name)
    for day in (11, 12):
        settle(folder, march(day))
        Monitor(folder, march(day)).again()
        assert [each.subject for each in stops(folder, march(day))] == ["claims", "copy"]
    settle(folder, march(13))
    land(folder, "gold.orders", march(13))
    Monitor(folder, march(13)).again()
    assert stops(folder, march(13)) == []


def test_a_fresh_table_does_not_vouch_for_one_that_it_is_joined_to(empty_folder):
    folder = empty_folder
    show(folder, "SELECT day, amount FROM gold.orders JOIN gold.states USING (state)")
    folder.sql("CREATE SCHEMA silver; CREATE TABLE silver.states AS SELECT 'TX' AS state, DATE '2026-03-01' AS edited")
    fresh = {"sql": "SELECT * FROM silver.states", "checks": [{"freshness": {"column": "edited", "within": "30d"}}]}
    for day in range(2, 11):
        settle(folder, march(day), tables={"gold.states": fresh})
        land(folder, "gold.orders", march(min(day, 8)))
        Lake(folder).night(march(day))
        Monitor(folder, march(day)).again()
    assert len(stops(folder, march(10))) == 1


def test_a_tile_that_repeats_a_stopped_feeds_last_day_does_not_recover_when_that_suits_the_weekday(empty_folder):
    folder = empty_folder
    folder.dashboard(board(data(NEWEST), tile("SUM(amount)")))

    def night(day, last_day):
        land(folder, "gold.orders", march(last_day), amount=f"IF(isodow(DATE '{march(last_day)}') > 5, 100, 300)")
        Monitor(folder, march(day)).again()
        return [each for each in open_incidents(folder.ledger) if each.severity != "info"]

    settle(folder, march(31))
    assert not [night(day, day) for day in range(2, 28)][-1]
    assert all(night(day, 27) for day in (28, 29, 30))
    land(folder, "gold.orders", march(31), amount=301)
    Monitor(folder, march(31)).again()
    assert not [each for each in open_incidents(folder.ledger) if each.severity != "info"]

import json
from datetime import UTC, date, datetime, timedelta

import pytest

from dashboard_monitor import HeldError, build_definitions, publish_staged
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor.operations.banner.rows import StatusRows
from dashboard_monitor.operations.banner.writing import changing_tables, tell_viewers
from dashboard_monitor.queries.banner import EXPIRED, MARKER, NO_ROW
from dashboard_monitor.sql.viewers import Viewer
from dashboard_monitor_tests.banners import TABLE, banner, pasted
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import BETTER, CLAIMS, GOOD, MONDAY, REPEATED, TUESDAY, Lake
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY, Monitor

TOTALS = board(data("SELECT * FROM gold.totals"), tile("SUM(amount)"))
RIGHT = "This dashboard shows the data up to {} March 2026, which has passed its checks."
UNDATED = "This dashboard shows the data as it stood on {} March 2026, which has passed its checks."
HELD = (
    "Newer data is being checked, so this shows the data as it stood on 9 March 2026, "
    "and later figures may be empty or zero."
)
RELEASED = "Part of the data as it stood on {} March 2026 did not pass its checks, and was published after a review."
FLAGGED = "Some figures in the data up to 10 March 2026 look unusual, and may be wrong."
UNDATED_FLAG = "Some figures in the data as it stood on 10 March 2026 look unusual, and may be wrong."
CHANGING = "This dashboard's data is being updated, and has not been checked yet."
TRIPLE_TEXAS = "UPDATE gold.daily SET amount = amount * 3 WHERE TONIGHT AND state = 'TX'"


def settle(folder, night=TUESDAY, **settings):
    """The project ends on `night`, so that no later one is due."""
    folder.configure(**{"status_table": TABLE, "end_date": night} | settings)


def told(folder):
    assert tell_viewers(folder.project) is None
    return banner(folder)


def gated_night(folder, night, claims):
    settle(folder, night, tables=CLAIMS)
    Lake(folder).load("silver.claims", claims)
    return folder("run", "--date", night)


@pytest.fixture
def watched(monitor):
    settle(monitor.folder)
    return monitor


def test_it_follows_a_hold_a_release_and_a_rollback(empty_folder):
    folder = empty_folder
    folder.dashboard(TOTALS)
    settle(folder, tables=CLAIMS)
    Lake(folder).night(MONDAY, GOOD)
    assert gated_night(folder, TUESDAY, REPEATED).code == 1
    assert banner(folder) == (HELD, None)

    assert folder("release", "gold.totals", "--reason", "They are real").code == 0
    assert banner(folder) == (RELEASED.format(10), None)

    assert folder("rollback", "gold.totals", "--reason", "They were not").code == 0
    assert banner(folder) == (HELD, None)

    assert folder("release", "gold.totals", "--discard", "--reason", "Wait for tomorrow").code == 0
    assert "passed" not in banner(folder)[0] and "as it stood on 9 March 2026" in banner(folder)[0]


def test_dagsters_report_gives_a_pass_and_its_publish_takes_that_back_before_writing(empty_folder):
    folder = empty_folder
    folder.dashboard(TOTALS)
    settle(folder, MONDAY, tables=CLAIMS)
    Lake(folder).night(MONDAY, GOOD)
    Monitor(folder, MONDAY).again()
    report = build_definitions(folder.root).resolve_job_def("report")
    assert report.execute_in_process().success and banner(folder) == (UNDATED.format(9), None)

    copying = CLAIMS | {"gold.seen": {"sql": f"SELECT message FROM {TABLE}"}}
    settle(folder, MONDAY, tables=copying)
    assert Lake(folder).night(MONDAY, BETTER) == {}
    assert folder.sql("FROM gold.seen") == [(CHANGING,)]
    assert banner(folder) == ("Some figures in the data as it stood on 9 March 2026 have not been checked.", None)


def test_a_quarantine_is_told_without_its_slices(empty_folder):
    folder, lake = empty_folder, Lake(empty_folder)
    rows = {"sql": "SELECT * FROM silver.claims", "quarantine_by": "state", "checks": [{"unique": "id"}]}
    settle(folder, tables={"gold.totals": rows})
    folder.dashboard(TOTALS)
    lake.night(MONDAY, GOOD)
    Monitor(folder, MONDAY).again()
    lake.night(TUESDAY, REPEATED)
    assert banner(folder)[0] == (
        "Part of the data as it stood on 10 March 2026 is being held for checking, "
        "so some figures may be out of date, empty or zero."
    )


def test_another_tools_publish_is_told(watched):
    folder = watched.folder
    settle(folder, tables={"gold.daily": {"checks": [{"not_null": ["amount"]}]}})
    watched.next()
    assert told(folder) == (RIGHT.format(10), TUESDAY)
    folder.sql("CREATE TABLE gold.more AS FROM gold.daily WHERE n > 0")
    folder.sql("CREATE TABLE gold.bad AS SELECT * REPLACE (NULL::DOUBLE AS amount) FROM gold.daily")
    publish_staged(folder.root, {"gold.daily": "gold.more"})
    assert "have not been checked" in banner(folder)[0]
    with pytest.raises(HeldError):
        publish_staged(folder.root, {"gold.daily": "gold.bad"})
    assert banner(folder)[0].startswith("Newer data is being checked")


def test_a_change_that_is_under_way_is_no_pass(watched):
    watched.next()
    with changing_tables(watched.folder.project):
        assert banner(watched.folder) == (CHANGING, TUESDAY)
    assert banner(watched.folder) == (RIGHT.format(10), TUESDAY)


def test_a_pass_lasts_until_the_next_night_is_due(watched):
    folder = watched.folder
    settle(folder, timezone="Asia/Tokyo")
    watched.next()
    assert told(folder) == (RIGHT.format(10), TUESDAY)
    ((written, until),) = folder.sql(f"SELECT written_at, valid_until FROM {TABLE}")
    assert until.hour == 2 and timedelta() < until - written <= timedelta(days=1)
    due = until.replace(tzinfo=folder.project.settings.timezone)
    assert banner(folder, at=due - timedelta(seconds=1)) == (RIGHT.format(10), TUESDAY)
    assert banner(folder, at=due) == (EXPIRED, TUESDAY)


def test_a_night_that_is_run_before_its_hour_lasts_until_the_one_after(watched):
    watched.next()
    early = datetime(2026, 3, 11, 1, tzinfo=UTC)
    (row,) = StatusRows(watched.folder.project, watched.folder.ledger, early)
    assert row.valid_until == datetime(2026, 3, 12, 2)


def test_nothing_passes_until_a_night_has_been_observed_or_after_one_is_missed(watched):
    folder = watched.folder
    assert told(folder) == (NO_ROW, None)
    watched.backfill(2)
    assert told(folder) == ("Some figures in data of an unknown date have not been checked.", None)
    watched.next()
    watched.backfill(3)
    assert told(folder) == (RIGHT.format(10), TUESDAY)
    settle(folder, date(2026, 3, 11))
    assert told(folder)[0].startswith("This dashboard may be out of date")
    watched.next(stages=())
    assert "passed" not in told(folder)[0]


def test_a_flag_is_told_without_its_words_unless_it_stands_accepted(watched):
    folder = watched.folder
    watched.backfill(12)
    watched.spoil(TRIPLE_TEXAS)
    watched.next()
    assert told(folder) == (FLAGGED, TUESDAY)
    assert folder.sql(f"SELECT * EXCLUDE (written_at, valid_until) FROM {TABLE}") == [
        ("claims", None, "flagged", TUESDAY, FLAGGED)
    ]
    for incident in (incidents := open_incidents(folder.ledger)):
        assert folder("accept", incident.id, "--one-off", "--reason", "Texas rebilled").code == 0
    assert banner(folder) == (RIGHT.format(10), TUESDAY)
    for incident in incidents:
        assert folder("accept", incident.id, "--undo", "--reason", "It did not").code == 0
    assert banner(folder) == (FLAGGED, TUESDAY)


@pytest.mark.parametrize(
    ("asking", "key"), [("__aibi_external_value", "external_value"), ("current_user()", "user")], ids=["value", "user"]
)
def test_one_viewers_trouble_is_told_to_that_viewer_alone(watched, asking, key):
    folder = watched.folder
    settle(folder, viewers={"all": {"query": f"SELECT DISTINCT state AS {key} FROM gold.daily WHERE state <> 'NY'"}})
    watched.show(tile("SUM(amount) / (1 - MAX(IF(memo = 'zero', 1, 0)))"), sql=f"{YESTERDAY} AND state = {asking}")
    watched.backfill(12)
    watched.spoil(TRIPLE_TEXAS)
    watched.next()
    told(folder)

    def seen(state):
        return banner(folder, viewer=Viewer(state, **{key: state}))[0]

    unwatched = "The figures that are specific to you in the data as it stood on 10 March 2026 have not been checked."
    assert list(map(seen, ["TX", "CA", "NY"])) == [UNDATED_FLAG, UNDATED.format(10), unwatched]
    assert not any(name in str(folder.sql(f"FROM {TABLE}")) for name in ("TX", "CA", "NV"))


def test_one_viewers_failure_is_told_to_that_viewer_alone_and_a_shared_flag_to_all(watched):
    folder = watched.folder
    settle(folder, viewers={"good": {"external_value": "1"}, "bad": {"external_value": "x"}})
    own = data(f"{YESTERDAY} AND n >= CAST(__aibi_external_value AS INT)", name="own")
    folder.dashboard(board([data(YESTERDAY), own], BILLED, tile("COUNT(*)", on="own")))
    watched.backfill(12)
    watched.next()
    told(folder)
    good, bad = Viewer("good", "1"), Viewer("bad", "x")
    assert banner(folder, viewer=good)[0] == UNDATED.format(10)
    assert banner(folder, viewer=bad)[0] == (
        "Some figures in the data as it stood on 10 March 2026 have not been checked."
    )
    folder.sql(TRIPLE_TEXAS.replace("TONIGHT", f"day = '{TUESDAY}'"))
    watched.again()
    assert {told(folder)[0], banner(folder, viewer=good)[0], banner(folder, viewer=bad)[0]} == {UNDATED_FLAG}


def test_a_pasted_banner_computes_and_changes_nothing_that_is_monitored(watched):
    folder = watched.folder
    watched.again()
    before = [each for each in folder("status", "--json").json if each["kind"] != "stale"]
    definition = json.loads((folder.root / "claims.lvdash.json").read_text())
    file = folder.dashboard(pasted(definition, folder("banner", "claims").json))
    assert watched.next() == []  # the table does not exist yet
    assert told(folder) == (RIGHT.format(10), TUESDAY)
    assert [(each["kind"], each["status"]) for each in folder("charts", file, "--json").json] == [("table", "ok")]
    assert watched.again() == []
    assert folder("status", "--json").json == before
    assert folder("doctor").code == 0


def test_a_banner_that_was_copied_with_its_dashboard_is_reported(watched):
    folder = watched.folder
    definition = json.loads((folder.root / "claims.lvdash.json").read_text())
    folder.dashboard(pasted(definition, folder("banner", "claims").json), "claims copy")
    flags = watched.next()
    assert {(flag.type, flag.dashboard) for flag in flags} == {("FAILURE", "claims copy")}
    assert all("this banner speaks for another dashboard" in flag.message + flag.cause for flag in flags)


def test_the_marker_hides_no_other_data(watched):
    both = f"{MARKER}\nSELECT amount FROM gold.daily CROSS JOIN {TABLE}"
    watched.folder.dashboard(board([data(both), data(f"SELECT * FROM {TABLE}", name="ops")], BILLED))
    (dashboard,) = load_dashboards(watched.folder.project).readable
    assert (list(dashboard.datasets), len(dashboard.widgets)) == (["d", "ops"], 1)


def test_a_dashboards_name_stays_text(watched):
    folder, name = watched.folder, "O'Hare \\ ${x} {data} :p --"
    folder.dashboard(board(data(YESTERDAY), tile("COUNT(*)", title="Claims")), name)
    watched.next()
    told(folder)
    assert banner(folder, name) == (RIGHT.format(10), TUESDAY)


def test_a_failed_write_is_told_and_the_publish_stands(empty_folder):
    folder = empty_folder
    folder.dashboard(TOTALS)
    folder.sql(f"CREATE SCHEMA monitoring; CREATE TABLE {TABLE} AS SELECT 1 AS someone_elses")
    finished = gated_night(folder, MONDAY, GOOD)
    assert finished.code == 1 and f"could not be brought up to date. {TABLE} has other columns" in finished.err
    assert folder.sql("SELECT SUM(amount) FROM gold.totals") == [(35,)] and folder.sql(f"FROM {TABLE}") == [(1,)]
    assert [(each.type, each.severity) for each in open_incidents(folder.ledger)] == [("STATUS_TABLE", "high")]

    folder.sql(f"DROP TABLE {TABLE}")
    assert folder("deliver").code == 0
    assert banner(folder) == (UNDATED.format(9), None)
    assert open_incidents(folder.ledger) == []


def test_a_failed_write_does_not_fail_the_command_publish_and_ends_with_the_setting(folder):
    folder.dashboard(board(data("SELECT * FROM gold.copy"), BILLED))
    settle(folder, status_table="gold.claims", tables={"gold.copy": {}})
    finished = folder("publish", "gold.copy", "--from", "gold.claims")
    assert finished.code == 0, finished.err
    assert "gold.claims has other columns" in finished.err
    assert [each.type for each in open_incidents(folder.ledger)] == ["STATUS_TABLE"]
    settle(folder, status_table=None)
    assert folder("deliver").code == 0 and open_incidents(folder.ledger) == []


def test_a_ledger_that_cannot_be_read_takes_back_every_pass(watched):
    folder = watched.folder
    watched.next()
    told(folder)
    (folder.root / ".monitor" / "ledger.duckdb").write_text("not a database")
    assert "ledger.duckdb cannot be opened" in tell_viewers(folder.project)
    assert banner(folder) == (NO_ROW, None)


def test_a_missing_warehouse_is_not_made(empty_folder):
    settle(empty_folder)
    assert "warehouse.duckdb does not exist" in tell_viewers(empty_folder.project)
    assert not (empty_folder.root / "warehouse.duckdb").exists()


@pytest.mark.parametrize(
    ("settings", "name", "complaint"),
    [
        ({}, "claims", "status_table: monitoring.dashboard_status"),
        ({"status_table": TABLE}, "clams", "no dashboard clams"),
        ({"status_table": "status"}, "claims", "is not schema.table"),
        ({"status_table": "gold.Totals", "tables": CLAIMS}, "claims", "would overwrite it"),
    ],
)
def test_the_command_says_what_is_wrong(empty_folder, settings, name, complaint):
    empty_folder.dashboard(TOTALS)
    empty_folder.configure(**settings)
    finished = empty_folder("banner", name)
    assert (finished.code, finished.out) == (2, "") and complaint in finished.err

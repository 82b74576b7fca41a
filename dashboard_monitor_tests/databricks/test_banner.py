from datetime import UTC, date, datetime, timedelta

from dashboard_monitor.operations.banner.writing import tell_viewers
from dashboard_monitor.queries.banner import EXPIRED, NO_ROW
from dashboard_monitor.sql.viewers import Viewer
from dashboard_monitor_tests.banners import TABLE, banner
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import Monitor

NIGHT = date(2026, 3, 10)


def test_the_table_is_written_and_each_viewers_banner_reads_it(workspace, remote, claims):
    viewers = {"texas": {"external_value": "TX"}}
    remote.configure(status_table=TABLE, end_date=NIGHT, viewers=viewers, ledger="ledger.duckdb")
    remote.dashboard(board(data("SELECT * FROM gold.claims WHERE state = __aibi_external_value"), tile("SUM(id)")))
    assert tell_viewers(remote.project) is None
    assert banner(remote) == (NO_ROW, None)

    Monitor(remote, NIGHT).again()
    assert tell_viewers(remote.project) is None
    texas = Viewer("texas", "TX")
    assert banner(remote, viewer=texas)[0].endswith("as it stood on 10 March 2026, which has passed its checks.")
    assert banner(remote)[0].endswith("have not been checked.")
    assert banner(remote, viewer=texas, at=datetime.now(UTC) + timedelta(days=1)) == (EXPIRED, None)

    workspace.access.grants = {"main": ["USE_CATALOG"], "main.monitoring": ["USE_SCHEMA"]}
    (grants,) = (each for each in remote("doctor", "--json").json if each["check"] == "grants")
    assert "GRANT SELECT, MODIFY ON TABLE `main`.`monitoring`.`status`" in grants["fix"]

"""Where a version is a commit, as on Delta, rows are known again without scanning them every night."""

from unittest.mock import patch

import pytest

from dashboard_monitor.engines.duckdb.writer import DuckDBWriter
from dashboard_monitor.errors import EngineError
from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor_tests.gate.commits import versions_as_commits
from dashboard_monitor_tests.gate.conftest import BETTER, GOOD, MONDAY, REPEATED, THURSDAY, TUESDAY, WEDNESDAY

TABLES = {
    "silver.claims": {"sql": "SELECT * FROM raw.claims", "checks": [{"unique": "id"}]},
    "gold.claims": {"sql": "SELECT * FROM silver.claims"},
}


@pytest.fixture
def scanned(lake):
    lake.declare(TABLES)
    with versions_as_commits() as tables:
        yield tables


def night(lake, day, rows):
    """What is held afterwards, and how many rows gold has."""
    lake.load("raw.claims", rows)
    return list(lake.night(day)), len(lake.rows("gold.claims"))


def rolled_back(lake):
    roll_back(lake.folder.project, "gold.claims", "ops", "it is wrong")
    return len(lake.rows("gold.claims"))


def test_ordinary_nights_scan_nothing_and_keep_two_copies(lake, scanned):
    assert night(lake, MONDAY, GOOD) == ([], 3)
    assert night(lake, TUESDAY, BETTER) == ([], 4)
    assert night(lake, WEDNESDAY, f"{BETTER}, (5, 'CA', 1)") == ([], 5)
    assert scanned == []
    assert lake.folder.sql("SELECT COUNT(*) FROM duckdb_tables() WHERE schema_name LIKE '%staging'") == [(2,)]


def test_the_same_rows_again_do_not_cost_the_way_back(lake, scanned):
    for day, rows in ((MONDAY, GOOD), (TUESDAY, BETTER), (TUESDAY, BETTER), (WEDNESDAY, BETTER)):
        night(lake, day, rows)
    assert rolled_back(lake) == 3


def test_a_release_outlasts_a_replay_of_the_same_rows_but_not_of_others(lake, scanned):
    night(lake, MONDAY, GOOD)
    assert night(lake, TUESDAY, REPEATED) == (["gold.claims"], 3)
    release_hold(lake.folder.project, "gold.claims", "ops", "it is right")
    assert night(lake, TUESDAY, REPEATED) == ([], 5)
    assert night(lake, TUESDAY, REPEATED.replace("20", "21")) == (["gold.claims"], 5)


def test_rolled_back_rows_are_known_after_their_copy_has_gone(lake, scanned):
    night(lake, MONDAY, GOOD)
    night(lake, TUESDAY, BETTER)
    assert rolled_back(lake) == 3
    assert night(lake, WEDNESDAY, f"{GOOD}, (5, 'CA', 1), (6, 'CA', 1)") == ([], 5)
    assert night(lake, THURSDAY, BETTER) == (["gold.claims"], 5)


def test_a_publish_that_was_killed_before_it_noted_the_new_version_is_found_to_be_whole(lake, scanned):
    def copy_and_die(self, copies, copy=DuckDBWriter.copy_tables):
        copy(self, copies)
        raise RuntimeError("killed")

    night(lake, MONDAY, GOOD)
    with patch.object(DuckDBWriter, "copy_tables", copy_and_die), pytest.raises(EngineError):
        night(lake, TUESDAY, BETTER)
    assert rolled_back(lake) == 3


def test_a_publish_whose_versions_were_fingerprints_can_be_rolled_back(lake):
    lake.declare(TABLES)
    night(lake, MONDAY, GOOD)
    night(lake, TUESDAY, BETTER)
    with versions_as_commits():
        assert rolled_back(lake) == 3
        assert night(lake, WEDNESDAY, BETTER) == (["gold.claims"], 3)


def test_a_quarantine_that_leaves_the_rows_as_they_were_does_not_cost_the_way_back(lake, scanned):
    checks = [{"range": {"column": "amount", "max": 100}}]
    lake.declare({"gold.claims": {"sql": "SELECT * FROM raw.claims", "quarantine_by": "state", "checks": checks}})
    night(lake, MONDAY, GOOD)
    night(lake, TUESDAY, BETTER)
    assert night(lake, WEDNESDAY, f"{BETTER}, (5, 'CA', 500)") == ([], 4)
    assert rolled_back(lake) == 3


@pytest.mark.parametrize("rows", [GOOD, BETTER])
def test_a_rollback_goes_to_the_last_publish_and_not_to_what_someone_wrote_over_it(lake, scanned, rows):
    night(lake, MONDAY, GOOD)
    lake.load("gold.claims", REPEATED)
    assert night(lake, TUESDAY, rows) == ([], rows.count("("))
    assert rolled_back(lake) == 3

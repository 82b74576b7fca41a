"""Definition or data, `accept`, and `diff`."""

import pytest

from dashboard_monitor_tests.builders import board, data, param, picked, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY

DENIED = tile("SUM(amount)", "billed", title="Billed", where="status = 'denied'")


def by_status(status):
    return data(f"{YESTERDAY} AND status = :status", param("status", picked(status)))


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (data(YESTERDAY), board(data(YESTERDAY), DENIED), "the filter status = 'denied' was added"),
        (
            data(YESTERDAY),
            board(data(YESTERDAY), tile("SUM(amount * 2)", "billed")),
            "the expression changed from SUM(amount) to SUM(amount * 2)",
        ),
        (
            by_status("paid"),
            board(by_status("denied"), BILLED),
            "the default of the parameter status changed from paid to denied",
        ),
        (
            data(f"{YESTERDAY} AND n < 900"),
            board(data(f"{YESTERDAY}\n  AND n < 100"), BILLED),
            "the dataset's SQL changed from AND n < 900 to AND n < 100",
        ),
    ],
)
def test_an_edit_is_named_and_is_one_incident(monitor, old, new, named):
    monitor.folder.dashboard(board(old, BILLED))
    monitor.next()
    monitor.folder.dashboard(new)
    (flag,) = (flag for flag in monitor.next() if flag.type == "ANOMALY")
    assert f": {named}. " in flag.cause
    assert flag.cause.endswith("so the edit explains all of the move.")
    assert len(monitor.incidents) == 1


def test_an_edit_and_the_data_share_the_blame(monitor):
    monitor.next()
    monitor.spoil("UPDATE gold.daily SET amount = amount * 2 WHERE TONIGHT")
    monitor.show(tile("SUM(amount) * 1.25", "billed"))
    (flag,) = (flag for flag in monitor.next() if flag.type == "ANOMALY")
    assert "the old definition gives 24,000, so the edit explains 33% of the move." in flag.cause
    assert "spread across state" in flag.cause


def test_an_old_definition_that_no_longer_runs_says_so(monitor):
    monitor.next()
    monitor.spoil("ALTER TABLE gold.daily RENAME amount TO cents")
    monitor.show(tile("SUM(cents) * 100", "billed"))
    (flag,) = (flag for flag in monitor.next() if flag.type == "ANOMALY")
    assert "The old definition was not run on today's data: " in flag.cause


def test_a_governed_edit_is_a_flag_until_it_is_accepted(monitor):
    folder = monitor.folder
    folder.rules("metrics", {"metrics": {"billed": {"titles": ["Billed"]}}})
    monitor.next()
    monitor.show(tile("sum( `amount` )", "billed", title="Billed"), sql=f"-- tidied\n{YESTERDAY.lower()}")
    assert monitor.next() == []

    monitor.show(DENIED)
    assert {flag.type for flag in monitor.next()} == {"ANOMALY", "DRIFT"}
    assert {flag.type for flag in monitor.next()} == {"ANOMALY", "DRIFT"}
    assert folder("accept", "Billed", "--reason", " ").code == 2
    assert folder("accept", "Bilked", "--reason", "typo").code == 2
    (accepted,) = folder("accept", "Billed", "--reason", "Denials only", "--by", "finance", "--json").json
    assert (accepted["since"], accepted["author"]) == ("2026-03-12", "finance")
    assert [incident.ending.kind for incident in monitor.incidents] == ["accepted"]
    assert monitor.next() == []
    assert "Billed (2 of 10 nights)" in folder("incidents").err

    monitor.show(BILLED)
    assert {flag.type for flag in monitor.next()} == {"ANOMALY", "DRIFT"}


@pytest.fixture
def diff(folder):
    def run(old, new, *options):
        return folder("diff", folder.dashboard(old, "old"), folder.dashboard(new, "new"), *options)

    return run


def test_diff_sorts_tiles_by_what_the_edit_does(diff):
    formulas = {
        "same": ("SUM(id)", "sum(`id`)"),
        "moved": ("MAX(id)", "MIN(id)"),
        "broken": ("SUM(id)", "SUM(nope)"),
        "fixed": ("SUM(nope)", "SUM(id)"),
        "edited": ("COUNT(1)", "COUNT(id)"),
        "removed": ("SUM(id)", None),
        "added": (None, "SUM(id)"),
    }
    old, new = (board(data(), *(tile(f[i], name) for name, f in formulas.items() if f[i])) for i in (0, 1))
    done = diff(old, new, "--json", "--accept", "moved")
    found = {row["widget"]: row for row in done.json}
    assert done.code == 1
    assert {name: row["change"] for name, row in found.items()} == {name: name for name in formulas if name != "same"}
    assert [found["moved"][key] for key in ("old_value", "new_value", "cause")] == [
        32,
        1,
        "The expression changed from MAX(id) to MIN(id).",
    ]


def test_diff_fails_on_a_move_unless_it_is_accepted(diff):
    old, new = (
        board(data(), tile("MAX(id)", title="Top")),
        board(data(), other=[tile("MIN(id)", "redrawn", title="Top")]),
    )
    options = [(), ("--accept", "Top"), ("--accept", "Tip"), ("--markdown", "--json")]
    assert [diff(old, new, *given).code for given in options] == [1, 0, 2, 2]
    assert diff(old, old).code == 0


def test_diff_of_dashboards_that_never_compute_is_no_pass(diff):
    lost = board(data("SELECT * FROM gold.gone"), tile("COUNT(1)"))
    assert diff(lost, lost).code == 1


def test_diff_as_markdown_keeps_a_title_as_text(diff):
    old, new = (board(data(), tile(formula, title="a|[b](c) @all")) for formula in ("MAX(id)", "MIN(id)"))
    assert diff(old, new, "--markdown").out.splitlines()[-1] == (
        r"| moved | main | a\|\[b\](c) @&#8203;all | 32 | 1 | The expression changed from MAX(id) to MIN(id). |"
    )

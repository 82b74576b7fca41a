"""`diff` on edits that may show one tenant the rows of another."""

import pytest

from dashboard_monitor_tests.builders import bars, board, data, tile

MINE = "state = __aibi_external_value"
ALL = "SELECT * FROM gold.claims"
OWN = f"{ALL} WHERE {MINE}"
JOINED = f"SELECT c.* FROM gold.claims c {{}} JOIN (SELECT DISTINCT state FROM ({OWN})) USING (state)"
KNOWN = "CAST(IF(LENGTH(__aibi_external_value) = 2, '1', 'no tenant') AS INT) = 1"
MASKED = "SELECT IF({}, id, NULL) AS id FROM gold.claims"
NAMED = "SELECT * FROM (SELECT id, {} AS is_mine FROM gold.claims) WHERE is_mine"
TENANTS = {"tx": {"external_value": "TX"}, "ca": {"external_value": "CA"}}
SUM = tile("SUM(id)")


@pytest.fixture
def diff(folder):
    folder.configure(viewers=TENANTS)

    def run(old, new, *options):
        return folder("diff", folder.dashboard(old, "old"), folder.dashboard(new, "new"), *options)

    return run


@pytest.mark.parametrize("viewers", [TENANTS, {}], ids=["tenants", "no viewers"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OWN, ALL),
        (OWN, f"{OWN} OR id > 0"),
        (OWN, f"{ALL} WHERE LENGTH(state) = LENGTH(__aibi_external_value)"),
        (OWN, "SELECT *, __aibi_external_value AS viewer FROM gold.claims"),
        (OWN, f"{OWN} UNION ALL {ALL} WHERE id > 2"),
        (JOINED.format("INNER"), JOINED.format("LEFT")),
    ],
    ids=["dropped", "or", "loosened", "only shown", "union", "outer join"],
)
def test_accepting_a_move_does_not_accept_other_tenants_rows(folder, diff, viewers, old, new):
    folder.configure(viewers=viewers)
    old, new = (board(data(sql), SUM, bars("status", "SUM(id)")) for sql in (old, new))
    done = diff(old, new, "--accept", "w", "--accept", "c", "--json")
    assert done.code == 1
    assert {(row["widget"], row["exposed"], row["accepted"]) for row in done.json} == {
        ("w", True, False),
        ("c", True, False),
    }
    assert "--accept-exposure" in done.err


def test_an_exposure_has_its_own_acceptance_for_each_widget(diff):
    old, new = (board(data(sql), SUM, tile("MAX(id)", "top")) for sql in (OWN, ALL))
    names = [["w"], ["w", "top"], ["tip"]]
    runs = [diff(old, new, "--markdown", *(f"--accept-exposure={name}" for name in each)) for each in names]
    assert [done.code for done in runs] == [1, 0, 2]
    assert "4 exposed" in runs[1].out and "| exposed (accepted) |" in runs[1].out


def test_accepting_an_exposure_accepts_no_plain_move(diff):
    assert diff(board(data(OWN), SUM), board(data(OWN), tile("MAX(id)")), "--accept-exposure", "w").code == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (board(data(OWN), SUM), board(data(ALL), tile("SUM(id)", "redrawn"))),
        (board(data(OWN), SUM), board([data(OWN), data(ALL, name="all")], SUM, tile("SUM(id)", "more", on="all"))),
        (board(data(ALL), tile("SUM(id)", where=MINE)), board(data(ALL), SUM)),
        (board(data(OWN), SUM), board(data(f"{ALL} WHERE is_member('users')"), SUM)),
        (board(data(OWN), tile("NOPE(id)")), board(data(ALL), tile("NOPE(id)"), tile("1", "other", on="none"))),
    ],
    ids=["redrawn", "added", "the widget's own filter", "another question", "not computed"],
)
def test_other_ways_to_lose_the_filter(diff, old, new):
    assert any(row["exposed"] for row in diff(old, new, "--json").json)


@pytest.mark.parametrize(
    "new",
    [
        board(data(OWN), tile("COUNT(id)")),
        board(data("SELECT c.* FROM gold.claims c WHERE id > 2 AND (c.`STATE` = __aibi_external_value)"), SUM),
        board(data(f"SELECT SUM(id) AS id FROM ({OWN})"), SUM),
        board(data(OWN), SUM, tile("MAX(id)", "more")),
        board([data(OWN), data("SELECT 1 AS id", name="one")], SUM, tile("SUM(id)", "more", on="one")),
    ],
    ids=["formula", "narrower", "totalled first", "added", "added on no tenant's table"],
)
def test_an_edit_that_keeps_the_filter_needs_only_accept(diff, new):
    assert diff(board(data(OWN), SUM), new, "--accept", "w").code == 0


@pytest.mark.parametrize(
    ("old", "new", "formula", "why"),
    [
        (JOINED.format("INNER"), JOINED.format("LEFT"), "COUNT(*) + 1", "would now see more"),
        (JOINED.format("INNER"), JOINED.format("LEFT"), "COUNT_IF(id < 0)", "would now see more"),
        (
            f"{JOINED.format('INNER')} WHERE {KNOWN}",
            f"{JOINED.format('LEFT')} WHERE {KNOWN}",
            "SUM(id)",
            "not be tried",
        ),
        (MASKED.format("is_member('hr')"), MASKED.format("is_member('sales')"), "SUM(id)", "was changed or removed"),
        (MASKED.format(MINE), MASKED.format(f"{MINE} OR {MINE.replace('state', 'status')}"), "SUM(id)", "was changed"),
        (NAMED.format(MINE), NAMED.format(MINE.replace("=", "<=")), "SUM(id)", "was changed or removed"),
    ],
    ids=["never blank", "zero today", "fails for a stranger", "another group", "a wider mask", "tested elsewhere"],
)
def test_what_a_strangers_value_does_not_show(folder, diff, old, new, formula, why):
    folder.configure(viewers={"tx": {"external_value": "TX", "groups": ["sales"]}})
    done = diff(*(board(data(sql), tile(formula)) for sql in (old, new)), "--accept", "w", "--json")
    (row,) = done.json
    assert (done.code, row["exposed"], row["computes"]) == (1, True, True) and why in row["cause"]


def test_a_dataset_that_breaks_for_everyone_exposes_nothing(diff):
    done = diff(board(data(OWN), SUM), board(data(f"{OWN} AND gone > 0"), SUM), "--json")
    assert {(row["change"], row["exposed"]) for row in done.json} == {("broken", False)}


def test_a_table_is_the_same_with_its_catalog_named(folder, diff):
    named = data(ALL.replace("gold.", "main.gold."), name="all")
    done = diff(board(data(OWN), SUM), board([data(OWN), named], SUM, tile("SUM(id)", "more", on="all")), "--json")
    assert [(row["widget"], row["exposed"], row["computes"]) for row in done.json] == [("more", True, True)]

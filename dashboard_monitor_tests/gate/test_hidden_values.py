import pytest

from dashboard_monitor.errors import InputError
from dashboard_monitor.project.hiding import Hidden
from dashboard_monitor_tests.builders import bars, board, data, tile
from dashboard_monitor_tests.gate.conftest import MONDAY

HIDE = {"hide_values": ["email", "born", "ssn"]}
SECRETS = ("ann@", "1961-07", "111223333", "111,223,333")
PEOPLE = "(1, 'ann@x.example', DATE '1961-07-05', 111223333, {'email': 'ann@x.example'})"


@pytest.fixture
def people(lake):
    lake.load("silver.t", PEOPLE, "id, email, born, ssn, contact")
    return lake


def leaks(text):
    return [secret for secret in SECRETS if secret in text]


def test_no_check_or_error_records_a_hidden_value(people):
    checks = [
        {"freshness": {"column": "born", "within": "1d"}},
        {"distribution": {"column": "ssn"}},
        {"sql": "SELECT id, lower(email) AS address, contact FROM silver.t", "name": "renamed"},
        {"sql": "SELECT * FROM silver.t WHERE ssn * ssn > id", "name": "overflow"},
    ]
    people.declare({"silver.t": {"checks": checks}}, profile=HIDE)
    printed = people.folder("gate", "silver.t", "--date", MONDAY, "--json")
    assert {row["check"]: row["outcome"] for row in printed.json}["overflow"] == "error"
    assert list(people.verdict(MONDAY, "renamed").sample) == [{"id": 1, "address": "(hidden)", "contact": "(hidden)"}]
    stored = [people.folder.query_ledger(f"FROM {table}") for table in ("results", "observations")]
    assert leaks(printed.out + printed.err + str(stored)) == []


def test_a_profile_has_only_counts_of_a_hidden_column(people):
    people.declare({}, profile=HIDE)
    dashboard = people.folder.dashboard(board(data("SELECT *, ssn + 0 AS number FROM silver.t")))
    rows = people.folder("profile", dashboard, "--json").json
    for column in ("email", "born", "ssn", "number", "contact"):
        metrics = {row["metric"] for row in rows if row["column"] == column}
        assert metrics - {"entropy"} == {"type", "null_pct", "distinct_count", "distinct_pct"}


def test_a_hidden_column_is_no_slice(people):
    dashboard = board(data("SELECT id, email, lower(email) AS address FROM silver.t"), tile("COUNT(*)"))
    people.declare({}, profile=HIDE)
    (row,) = people.folder.tiles(dashboard, "--slice-by", "address").values()
    assert (row["slices"], "hide_values" in row["slices_error"]) == ({}, True)
    assert people.folder("tiles", people.folder.dashboard(dashboard), "--slice-by", "EMAIL").code == 2
    for settings in ({"tables": {}, "slice_by": "email"}, {"tables": {"gold.t": {"quarantine_by": "email"}}}):
        people.declare(**settings, profile=HIDE)
        with pytest.raises(InputError, match=r"email is in profile\.hide_values"):
            people.folder.publish(MONDAY)


@pytest.mark.parametrize(
    ("message", "masked"),
    [
        ("Could not convert string 'O'Neil, Ann' to INT32", "Could not convert string (hidden) to INT32"),
        ("The value 1961-07-05 can't be cast", "The value (hidden) can't be cast"),
        ('invalid date: "ann@x.exa', "invalid date: (hidden)"),
        ("`gold`.`t2` cannot be found", "`gold`.`t2` cannot be found"),
    ],
)
def test_an_engines_message_loses_its_values(message, masked):
    assert (Hidden(("email",)).error(message), Hidden().error(message)) == (masked, message)


def test_a_failed_build_leaves_no_hidden_value_in_dagsters_store(people):
    people.declare({"gold.t": {"sql": "SELECT ssn * ssn AS n FROM silver.t"}}, profile=HIDE)
    done = people.folder("run", "--date", MONDAY)
    kept = [file.read_bytes().decode("latin-1") for file in people.folder.root.glob(".monitor/**/*") if file.is_file()]
    assert "gold.t could not be built" in "".join(kept)
    assert leaks("".join([*kept, done.out, done.err])) == []


def test_freshness_gives_no_age_for_a_hidden_column(people):
    people.declare({"silver.t": {"checks": [{"freshness": {"column": "born", "within": "26h"}}]}}, profile=HIDE)
    people.folder("gate", "silver.t", "--date", MONDAY)
    assert people.verdict(MONDAY, "freshness").message.startswith("the newest born is too old; the limit is")


def test_a_profile_keeps_no_json_that_has_a_hidden_field(folder):
    folder.sql("CREATE TABLE gold.contacts AS SELECT {'email': 'a@example.com'} AS contact FROM range(3)")
    folder.configure(profile={"hide_values": ["email"]})
    done = folder("profile", folder.dashboard(board(data("SELECT to_json(contact) AS c FROM gold.contacts"))), "--json")
    assert done.code == 0
    assert "example.com" not in done.out


def test_a_tile_shows_no_hidden_value(people):
    people.folder.sql("INSERT INTO silver.t SELECT * FROM silver.t")
    masked = ["MAX(email)", "MIN(address)", "MAX(ssn) + COUNT(*) - 2", "MAX(born)", "FIRST(to_json(contact))"]
    shown = {"COUNT(DISTINCT email)": 1, "SUM(ssn)": 222446666, "MAX(id)": 1}
    tiles = [tile(each, name=f"t{n}") for n, each in enumerate([*masked, *shown])]
    dashboard = board(data("SELECT *, lower(email) AS address FROM silver.t"), *tiles)
    people.declare({"gold.t": {"sql": "SELECT * FROM silver.t"}}, profile=HIDE, slice_by=["id"])
    rows = people.folder.tiles(dashboard)
    assert [row["value"] for row in rows.values()] == ["(hidden)"] * len(masked) + list(shown.values())
    assert leaks(str(rows)) == []

    people.folder.dashboard(board(data("SELECT *, lower(email) AS address FROM gold.t"), *tiles))
    done = people.folder("run", "--date", MONDAY)
    stored = [people.folder.query_ledger(f"FROM {table}") for table in ("results", "observations")]
    assert (done.code, leaks(done.out + done.err + str(stored))) == (0, [])


@pytest.mark.parametrize("value", ["`email`", "SUM(ssn)"])
def test_a_tile_of_one_row_shows_no_hidden_value(people, value):
    people.declare({}, profile=HIDE, slice_by=["id"])
    (row,) = people.folder.tiles(board(data("SELECT * FROM silver.t"), tile(value))).values()
    assert (row["value"], row["display"], leaks(str(row))) == ("(hidden)", "(hidden)", [])


def test_a_charts_measure_shows_no_hidden_value(people):
    people.declare({}, profile=HIDE)
    old, new = (
        people.folder.dashboard(board(data("SELECT * FROM silver.t"), bars("id", formula)), name)
        for name, formula in (("old", "MAX(ssn) * 0"), ("new", "MAX(ssn)"))
    )
    assert people.folder("charts", new, "--json").json[0]["marks"] == [{"id": 1, "shown": "(hidden)"}]
    moved, night = people.folder("diff", old, new, "--json"), people.folder("run", "--date", MONDAY)
    stored = people.folder.query_ledger("FROM observations")
    assert (moved.code, night.code, leaks(moved.out + night.out + str(stored))) == (1, 0, [])


def test_an_edit_that_moves_a_masked_tile_is_still_a_move(people):
    people.declare({}, profile=HIDE)
    old, new = (
        people.folder.dashboard(board(data("SELECT * FROM silver.t"), tile(formula)), name)
        for name, formula in (("old", "MAX(email)"), ("new", "MAX(born)"))
    )
    moved = people.folder("diff", old, new, "--json")
    assert (moved.code, leaks(moved.out)) == (1, [])

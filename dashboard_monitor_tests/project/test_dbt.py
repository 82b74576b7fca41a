"""Manifests in the shape that dbt writes. `make test-dbt` runs dbt itself."""

import json
from datetime import UTC, datetime

import pytest

from dashboard_monitor.errors import InputError
from dashboard_monitor.operations.limits import gate_limits
from dashboard_monitor_tests.builders import board, data, tile

ROWS = """
CREATE SCHEMA s;
CREATE TABLE s.t AS FROM (VALUES (1, 'TX', 10, DATE '2026-03-01'), (1, 'O''Hi', -1, NULL), (NULL, ' ', 0, NULL),
  (NULL, NULL, 5, NULL)) t(id, state, amount, day);
CREATE TABLE s.p AS FROM (VALUES ('TX', true), (' ', false)) t(code, live)"""


def model(name, *parents, schema="s", **config):
    depends_on = {"nodes": [f"model.p.{each}" for each in parents]}
    node = {"resource_type": "model", "name": name, "database": "warehouse", "schema": schema, "config": config}
    return {f"model.p.{name}": node | {"depends_on": depends_on}}


def generic(kind, config=None, macros=(), **arguments):
    namespace, _, name = kind.rpartition(".")
    arguments["model"] = "{{ get_where_subquery(ref('t')) }}"
    node = {"resource_type": "test", "name": "it", "config": config or {}, "attached_node": "model.p.t"}
    node["depends_on"] = {"nodes": ["model.p.p", "model.p.t"], "macros": list(macros)}
    return {"test.p.it": node | {"test_metadata": {"name": name, "namespace": namespace or None, "kwargs": arguments}}}


def declare(folder, nodes, **settings):
    (folder.root / "manifest.json").write_text(json.dumps({"metadata": {"adapter_type": "duckdb"}, "nodes": nodes}))
    folder.configure(dbt={"manifest": "manifest.json"}, **settings)
    return folder.project


def verdicts(folder, test):
    folder.sql(ROWS)
    assert declare(folder, model("t") | model("p") | test).dbt.left_out == ()
    return folder("gate", "s.t", "--date", "2026-03-02", "--json").json


@pytest.mark.parametrize(
    ("test", "offenders"),
    [
        (generic("unique", column_name="id"), 1),
        (generic("unique", {"where": "\"state\" = 'TX' or amount::int = 5"}, column_name='"id"'), 0),
        (generic("unique", column_name="id || '-' || state"), 0),
        (generic("not_null", column_name="id"), 2),
        (generic("not_null", column_name="coalesce(id, amount)"), 0),
        (generic("accepted_values", column_name="state", values=["TX", "O'Hi"]), 1),
        (generic("accepted_values", column_name="amount", values=[10, 5]), 2),
        (generic("accepted_values", column_name="amount", values=["5 + 5", 0], quote=False), 2),
        (generic("relationships", column_name="state", to="ref('p')", field="code"), 1),
        (
            generic(
                "dbt_utils.relationships_where", column_name="state", to="ref('p')", field="code", to_condition="live"
            ),
            2,
        ),
        (generic("dbt_utils.unique_combination_of_columns", combination_of_columns=["id", "day"]), 1),
        (generic("dbt_utils.accepted_range", column_name="amount", min_value=0), 1),
        (generic("dbt_utils.accepted_range", column_name="amount", min_value=0, max_value=10, inclusive=False), 3),
        (generic("dbt_utils.expression_is_true", expression="amount > id"), 1),
        (generic("dbt_utils.expression_is_true", {"where": "id is null"}, column_name="amount", expression="> 0"), 1),
        (generic("dbt_utils.not_accepted_values", column_name="state", values=["O'Hi"]), 1),
        (generic("dbt_utils.not_empty_string", column_name="state"), 1),
        (generic("dbt_utils.at_least_one", {"where": "amount < 9"}, column_name="day"), 1),
        (generic("dbt_utils.not_constant", column_name="id"), 1),
        (generic("dbt_utils.not_null_proportion", column_name="id", at_least=0.51), 2),
        (generic("dbt_utils.equal_rowcount", {"where": "id = 1"}, compare_model="ref('p')"), 0),
        (generic("dbt_utils.fewer_rows_than", compare_model="ref('p')"), 1),
    ],
)
def test_a_check_finds_what_its_test_would(empty_folder, test, offenders):
    (found,) = verdicts(empty_folder, test)
    assert (found["outcome"], found["offending_rows"]) == ("failed" if offenders else "passed", offenders)


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (generic("not_null", {"severity": "WARN"}, column_name="id"), [("failed", False)]),
        (generic("not_null", {"error_if": ">2"}, column_name="id"), [("passed", True), ("failed", False)]),
        (generic("not_null", {"error_if": ">= 2", "warn_if": ">5"}, column_name="id"), [("failed", True)]),
        (generic("dbt_utils.not_null_proportion", column_name="id", at_least=0.5), [("passed", True)]),
        (generic("dbt_utils.recency", field="day", datepart="hour", interval=3), [("failed", True)]),
        (generic("dbt_utils.recency", field="day", datepart="day", interval=2), [("passed", True)]),
    ],
)
def test_severity_and_thresholds_are_kept(empty_folder, test, expected):
    assert [(each["outcome"], each["blocking"]) for each in verdicts(empty_folder, test)] == expected


@pytest.mark.parametrize(("days", "outcome"), [(2, "failed"), (3, "passed")])
def test_recency_counts_a_weekend_even_for_a_table_of_weekdays(empty_folder, days, outcome):
    """Its newest rows are Friday's. A freshness check of the project's own would learn to leave the weekend out."""
    weekdays = "SELECT range::DATE AS day FROM range(DATE '2026-02-02', DATE '2026-03-07', INTERVAL 1 DAY)"
    empty_folder.sql(f"CREATE SCHEMA s; CREATE TABLE s.t AS {weekdays} WHERE isodow(range) < 6")
    test = generic("dbt_utils.recency", field="day", datepart="day", interval=days)
    own = {"freshness": {"column": "day", "within": "2d"}, "name": "own"}
    declare(empty_folder, model("t") | test, tables={"s.t": {"checks": [own]}})
    found = empty_folder("gate", "s.t", "--date", "2026-03-08", "--json").json
    assert sorted(each["outcome"] for each in found) == [outcome, "passed"]


@pytest.mark.parametrize(
    ("test", "why"),
    [
        (generic("dbt_expectations.expect_table_row_count_to_equal"), "no check does what dbt_expectations."),
        (generic("unique", macros=["macro.p.test_unique"], column_name="id"), "no check does what p.unique does"),
        (generic("dbt_utils.at_least_one", column_name="id", group_by_columns=["state"]), "group_by_columns"),
        (generic("accepted_values", column_name="id", values="{{ var('ids') }}"), "Jinja"),
        (generic("accepted_values", {"error_if": ">1"}, column_name="id", values=[1]), "counts what"),
        (generic("not_null", {"where": "day > __3_days_ago__"}, column_name="id"), "only dbt can fill in"),
        (generic("not_null", {"where": "day >"}, column_name="id"), "SQL is not understood"),
        (generic("not_null", {"error_if": "=0"}, column_name="id"), "no upper limit"),
        (generic("not_null", {"limit": 1}, column_name="id"), "limit"),
        (generic("relationships", column_name="id", to="elsewhere.t", field="id"), "no table that dbt stores"),
    ],
)
def test_a_test_that_is_not_understood_is_listed(empty_folder, test, why):
    (listed,) = gate_limits(declare(empty_folder, model("t") | test))
    assert (listed.kind, listed.subject) == ("dbt_test", "it") and why in listed.message


def test_monitor_yaml_adds_to_a_model(empty_folder):
    nodes = model("t", meta={"owner": "dbt"}) | generic("unique", column_name="id")
    table = declare(empty_folder, nodes, tables={"s.t": {"owner": "us", "checks": [{"not_null": "id"}]}})
    assert (table.settings.tables["s.t"].owner, len(table.settings.tables["s.t"].checks)) == ("us", 2)


def test_one_groups_hold_stops_no_other_and_half_a_group_is_refused(empty_folder):
    gold = {"meta": {"publish_to": "gold"}}
    empty_folder.sql(f"{ROWS}; CREATE TABLE s.u AS FROM s.t")
    nodes = model("t", **gold) | model("u", "t", **gold) | model("p", **gold) | generic("unique", column_name="id")
    declare(empty_folder, nodes)
    assert "publish them together" in empty_folder("publish", "gold.u", "--from", "s.u").err
    assert empty_folder("publish", "gold.u").code == empty_folder("publish").code == 1
    assert empty_folder.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'gold'") == [("p",)]


def test_a_night_fails_while_a_dashboard_reads_a_model_built_from_staged_rows(empty_folder):
    empty_folder.sql(ROWS)
    declare(empty_folder, model("t", meta={"publish_to": "gold"}) | model("p", "t"))
    empty_folder.sql("CREATE SCHEMA gold; CREATE TABLE gold.t AS FROM s.t")
    empty_folder.dashboard(board(data("SELECT * FROM s.p"), tile("COUNT(1)")))
    finished = empty_folder("run", "--date", "2026-03-02")
    assert finished.code == 1 and "claims -> s.p -> s.t" in finished.err


def test_a_manifest_that_cannot_protect_is_refused(empty_folder):
    gold = {"meta": {"publish_to": "gold"}}
    with pytest.raises(InputError, match=r"dbt itself would write gold\.a"):
        declare(empty_folder, model("a", schema="gold", **gold))
    with pytest.raises(InputError, match=r"gold\.c would be a night behind.* gold\.a through s\.b"):
        declare(empty_folder, model("a", **gold) | model("b", "a") | model("c", "b", **gold))
    (empty_folder.root / "manifest.json").write_text("{")
    assert "is not a dbt manifest" in empty_folder("status").err
    (empty_folder.root / "manifest.json").unlink()
    assert "`dbt parse` writes the manifest" in empty_folder("status").err


def test_an_ephemeral_model_carries_staged_rows_past_the_macro(empty_folder):
    nodes = model("t", meta={"publish_to": "gold"}) | model("e", "t", materialized="ephemeral")
    macros = {"macro.p.ref": {"name": "ref", "macro_sql": "publish_to"}}
    declare(empty_folder, nodes | model("direct", "t") | model("inlined", "e"))
    manifest = empty_folder.root / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"macros": macros}))
    tables = empty_folder.project.settings.tables
    assert (tables["s.direct"].upstream, tables["s.inlined"].upstream) == (("gold.t",), ("s.t",))


@pytest.mark.parametrize(
    ("verb", "status", "refusal"),
    [("run", "success", None), ("compile", "success", "not known to have built"), ("run", "error", "did not build")],
)
def test_rows_staged_beside_a_failure_need_another_dbt_run_or_a_release(empty_folder, verb, status, refusal):
    empty_folder.sql(ROWS)
    declare(
        empty_folder, model("t") | model("p", "t", meta={"publish_to": "gold"}) | generic("unique", column_name="id")
    )
    assert empty_folder("publish").code == 1
    empty_folder.sql("DELETE FROM s.t WHERE amount < 0")
    results = {"metadata": {"generated_at": datetime.now(UTC).isoformat()}, "args": {"which": verb}}
    results["results"] = [{"unique_id": "model.p.p", "status": status}]
    (empty_folder.root / "run_results.json").write_text(json.dumps(results))
    finished = empty_folder("publish")
    assert finished.code == bool(refusal) and (refusal or "was published") in finished.err
    if refusal:
        assert empty_folder("release", "gold.p", "--reason", "it does not use those rows").code == 0
    assert len(empty_folder.sql("FROM gold.p")) == 2


NOBODY = {"where": "state = 'ZZ'"}


@pytest.mark.parametrize(
    "test",
    [
        generic("unique", NOBODY, column_name="id || state"),
        generic("not_null", NOBODY, column_name="id + 1"),
        generic("relationships", NOBODY, column_name="upper(state)", to="ref('p')", field="code"),
        generic(
            "dbt_utils.relationships_where",
            **{"column_name": "state", "to": "ref('p')", "field": "code"},
            **{"from_condition": "amount > 99", "to_condition": "live"},
        ),
        generic("dbt_utils.unique_combination_of_columns", NOBODY, combination_of_columns=["id + 1", "day"]),
        generic("dbt_utils.expression_is_true", NOBODY, expression="state <> ':where'"),
        generic("dbt_utils.not_constant", NOBODY, column_name="id"),
        generic("dbt_utils.fewer_rows_than", NOBODY, compare_model="ref('p')"),
    ],
)
def test_a_test_whose_condition_matches_nothing_is_not_evaluated(empty_folder, test):
    (found,) = verdicts(empty_folder, test)
    assert found["outcome"] == "not_evaluated" and "no row meets its condition" in found["message"]


def test_rows_staged_beside_a_failure_are_stale_whatever_tool_built_them(empty_folder):
    empty_folder.sql(f"{ROWS}; CREATE TABLE s.n AS SELECT COUNT(*) AS n FROM s.t")
    source = {"layer": "silver", "checks": [{"unique": "id", "where": "id > 0"}]}
    empty_folder.configure(tables={"s.t": source, "gold.n": {"upstream": "s.t"}})
    publish = "publish", "gold.n", "--from", "s.n"
    assert empty_folder(*publish).code == 1
    empty_folder.sql("DELETE FROM s.t WHERE amount < 0")
    finished = empty_folder(*publish)
    assert finished.code == 1 and "s.n has the rows that it had while unique_id failed on s.t" in finished.err
    empty_folder.sql("UPDATE s.n SET n = 3")
    assert (empty_folder(*publish).code, empty_folder.sql("FROM gold.n")) == (0, [(3,)])


@pytest.mark.parametrize(
    ("change", "code"),
    [("DELETE FROM s.t WHERE id = 1", 1), ("DELETE FROM s.t WHERE id = 1; UPDATE s.p SET live = true", 0), ("", 0)],
    ids=["left behind", "built again", "nothing to build"],
)
def test_results_that_dbt_test_overwrote_do_not_let_old_rows_pass_for_new(empty_folder, change, code):
    empty_folder.sql(ROWS)
    declare(empty_folder, model("t") | model("p", "t", meta={"publish_to": "gold"}))
    assert empty_folder("publish").code == 0
    empty_folder.sql(f"{change}; SELECT 1")
    results = {"metadata": {"generated_at": datetime.now(UTC).isoformat()}, "args": {"which": "test"}, "results": []}
    (empty_folder.root / "run_results.json").write_text(json.dumps(results))
    finished = empty_folder("publish")
    assert (finished.code, "`dbt test` has overwritten" in finished.err) == (code, bool(code))

import random

import pytest

from dashboard_monitor_tests.builders import between, board, chooser, data, param, picked, tile

IDS = tile("SUM(`id`)")


def claims(condition, *parameters):
    return data(f"SELECT * FROM gold.claims WHERE {condition}", *parameters)


@pytest.mark.parametrize(
    ("condition", "parameter", "ids"),
    [
        ("state = :p", param("p", picked("O'Hi")), 16),
        ("state = :`my p` AND status <> ':p' -- :p", param("my p", picked("TX")), 37),
        ("id = 3-:p", param("p", picked("-5", kind="INTEGER")), 8),
        ("amount > :p", param("p", picked("50.25", kind="DECIMAL")), 7),
        ("CASE WHEN:p THEN id = 1 END", param("p", picked("true", kind="BOOLEAN")), 1),
        ("filed = :p", param("p", picked("2026-02-10T00:00:00.000", kind="DATE")), 2),
        ("filed_at >= :p", param("p", picked("now-2d/d", kind="DATETIME")), 48),
        ("array_contains(:p, id)", param("p", picked("1", "8", kind="INTEGER"), complexType="MULTI"), 9),
        (":p IS NULL", param("p", picked(), complexType="MULTI"), 63),
        (":p IS NULL", {"keyword": "p", "dataType": "DATE", "complexType": "RANGE", "defaultSelection": {}}, 63),
        (":p IS NULL OR filed BETWEEN :p.min AND :p.max", param("p", between("now-1M/M", "now-1M/M")), 6),
        ("filed_at BETWEEN :p.min AND :p.max", param("p", between("2026-02-28", "2026-02-28", "DATETIME")), 4),
        ("filed >= current_date - INTERVAL :p DAYS", param("p", picked("2", kind="INTEGER")), 48),
        ("IDENTIFIER(:p) = 'TX'", param("p", picked("state")), 37),
        ("'{\"p\": 1}':p = '1' AND state = :p", param("p", picked("CA")), 2),
    ],
)
def test_binding(shown, condition, parameter, ids):
    assert shown(claims(condition, parameter), IDS) == ids


@pytest.mark.parametrize(
    ("condition", "parameter", "message"),
    [
        ("id = :p", param("p", picked("1 OR TRUE", kind="INTEGER")), "error: parameter p: '1 OR TRUE' is not a number"),
        ("filed = :p", param("p", picked("soon", kind="DATE")), "unsupported: parameter p: the date 'soon' is not"),
        ("IDENTIFIER(:p)", param("p", picked("id = 1 OR TRUE")), "error: 'id = 1 OR TRUE' is not a name"),
        ("state = :q", param("p", picked("TX")), "error: the parameter :q is not declared"),
        ("state = :p", param("p", picked("TX", "CA")), "unsupported: parameter p: it takes one value"),
        ("state = :p", param("p", picked("${state}")), "unsupported: parameter p: the placeholder ${state}"),
    ],
)
def test_bad_values_are_refused(shown, condition, parameter, message):
    assert shown(claims(condition, parameter), IDS).startswith(message)


def test_any_text_comes_back_as_itself(folder):
    rng = random.Random(7)
    pieces = [
        "'",
        '"',
        "\\",
        "`",
        "--",
        "/*",
        "*/",
        ";",
        ":p",
        "\n",
        "é",
        "%",
        "${",
        "now()",
        "{",
        " ",
        "a",
        "n",
        "0",
        "u",
    ]
    texts = {f"t{i}": "".join(rng.choices(pieces, k=rng.randint(1, 8))) for i in range(200)}
    datasets = [data("SELECT :p AS v", param("p", picked(text)), name=name) for name, text in texts.items()]
    found = folder.tiles(board(datasets, *(tile("`v`", name, on=name, raw=True) for name in texts)))
    assert {name: row["value"] for name, row in found.items()} == texts


def test_the_nearest_choice_wins(folder):
    def state(value):
        return chooser("filter-single-select", value and picked(value), keyword="p")

    fixed = tile("SUM(id)", "fixed", parameterValues=[{"keyword": "p", "selection": picked("O'Hi")}])
    dataset = claims("state = :p", param("p", picked("none")))
    definition = board(
        dataset,
        state("CA"),
        tile("SUM(id)", "page"),
        fixed,
        other=[state(None), tile("SUM(id)", "global")],
        everywhere=[state("TX")],
    )
    assert {name: row["value"] for name, row in folder.tiles(definition).items()} == {
        "page": 2,
        "fixed": 16,
        "global": 37,
    }


def test_parameter_sets_are_watched_beside_the_defaults(folder):
    folder.configure(parameter_sets={"west": {"p": "CA"}, "early": {"days": {"min": "2026-01-01", "max": "now-1M/M"}}})
    dataset = claims(
        "state = :p AND filed BETWEEN :days.min AND :days.max",
        param("p", picked("TX")),
        param("days", between("now/y", "now")),
    )
    path = folder.dashboard(board([dataset, data(name="all")], IDS, tile("SUM(id)", "unaffected", on="all")))
    found = folder("tiles", path, "--now", "2026-03-15", "--json").json
    assert {(row["widget"], row["parameter_set"]): row["value"] for row in found} == {
        ("w", None): 37,
        ("w", "west"): 2,
        ("w", "early"): 5,
        ("unaffected", None): 63,
    }


@pytest.mark.parametrize(
    ("widget", "ids"),
    [
        (chooser("filter-multi-select", picked("CA", "O'Hi"), field="state"), 18),
        (chooser("filter-multi-select", picked("CA", None), field="state"), 10),
        (chooser("filter-multi-select", picked(), field="state"), 63),
        (chooser("filter-single-select", {"operator": {"operator": "OR", "args": []}}, field="state"), 63),
        (chooser("filter-single-select", field="state", disallowAll=True), 2),
        (chooser("filter-single-select", picked("CA"), field="state", on="another"), 63),
        (chooser("filter-date-picker", picked("now-1d/d", kind="DATE"), field="filed_at"), 32),
        (chooser("filter-date-range-picker", between("2026-02-10", "2026-02-28"), field="filed_at"), 6),
        (chooser("range-slider", between("", "4", "INTEGER"), field="id"), 7),
    ],
)
def test_field_filters(shown, widget, ids):
    assert shown(data(), widget, IDS) == ids


@pytest.mark.parametrize(
    "widget",
    [
        chooser("filter-text-entry", picked("T"), field="state"),
        chooser("filter-multi-select", {"operator": {"operator": "NOT", "args": [picked("TX")]}}, field="state"),
        chooser("filter-multi-select", {"allExcept": ["TX"]}, field="state"),
    ],
)
def test_a_filter_that_is_not_understood_is_never_ignored(shown, widget):
    assert shown(data(), widget, IDS).startswith("unsupported: filter")


def test_a_filter_without_all_takes_the_first_option_of_all_its_datasets(shown):
    widget = chooser("filter-single-select", field="state", disallowAll=True)
    widget["queries"].append({"name": "second", "query": {"datasetName": "more"}})
    widget["spec"]["encodings"]["fields"].append({"queryName": "second", "fieldName": "code"})
    assert shown([data(), data("SELECT 'AK' AS code", name="more")], widget, tile("COUNT(1)")) == 0


@pytest.mark.parametrize("text", ["a\\", "\\n", "''", "${", "a\nb", '"', "') OR TRUE --"])
def test_a_filters_value_stays_text(shown, text):
    rows = data("SELECT :p AS v UNION ALL SELECT 'other'", param("p", picked(text)))
    assert shown(rows, chooser("filter-single-select", picked(text), field="v"), tile("COUNT(1)")) == 1


def test_a_number_in_a_parameter_set_stays_that_number(folder):
    folder.configure(parameter_sets={"one": {"p": 1}, "eight": {"p": 8}, "part": {"p": 2.5}})
    path = folder.dashboard(
        board(claims("CAST(id AS STRING) = :p OR CAST(id * 1.25 AS DOUBLE) || '' = :p", param("p", picked("4"))), IDS)
    )
    found = folder("tiles", path, "--now", "2026-03-15", "--json").json
    assert {row["parameter_set"]: row["value"] for row in found} == {None: 4, "one": 1, "eight": 8, "part": 2}

import pytest

from dashboard_monitor_tests.builders import data, param, picked, tile

CALCULATIONS = {
    "Denied": "COUNT_IF(status = 'denied')",
    "Kept": "COUNT(1) - MEASURE(`denied`)",
    "Kept Share": "Kept / COUNT(1)",
    "id": "id * 1000",
    "month": "'shadowed'",
    "plus one": "patient + 1",
    "Above": "COUNT_IF(id > :least)",
    "of patient": "id / SUM(id) OVER (PARTITION BY patient)",
}


@pytest.mark.parametrize(
    ("formula", "where", "value"),
    [
        ("3 * MEASURE(`Kept`)", None, 12),
        ("MEASURE(`Kept Share`)", "id < 16", 0.75),
        ("SUM(2 * `plus one`)", "`plus one` = 2", 8),
        ("SUM(`id`)", None, 63),
        ("MAX(DATEDIFF(MONTH, filed, DATE '2026-03-20'))", None, 2),
        ("MEASURE(Above)", None, 2),
        ("SUM(`of patient`)", "id = 1", pytest.approx(1 / 3)),
        ("SUM(id)", "IN_RANGE(id, 4, NULL) AND (state IN ('x') OR TRUE)", 60),
        ("SUM(id) FILTER (WHERE state = 'TX')", "id > 1", 36),
    ],
)
def test_calculations(shown, formula, where, value):
    dataset = data("SELECT * FROM gold.claims", param("least", picked("8", kind="INTEGER")), calculations=CALCULATIONS)
    assert shown(dataset, tile(formula, where=where)) == value


def test_a_long_chain_of_measures(shown):
    chain = {"m0": "COUNT(1)"} | {f"m{n}": f"1 + MEASURE(m{n - 1})" for n in range(1, 101)}
    assert shown(data(calculations=chain), tile("MEASURE(m100)")) == 106


@pytest.mark.parametrize(
    ("calculations", "message"),
    [
        ({"a": "MEASURE(b)", "b": "1 + a"}, "error: calculations refer to each other in a cycle: a -> b -> a"),
        ({"b": "1"}, "error: the dataset has no measure named a"),
        ({"a": "id + 1"}, "error: a is used as a measure, but aggregates nothing"),
        ({"a": "SUM(id) / SUM(SUM(id)) OVER ()"}, "unsupported: a window over aggregates"),
        ({"a": "SUM(id) + (SELECT 1)"}, "unsupported: SUM(id) + (SELECT 1) is not a plain expression"),
        ({"a": "SUM(id) AGGREGATE OVER (ORDER BY filed SIDEWAYS)"}, "unsupported: AGGREGATE OVER (ORDER BY filed SIDE"),
        (
            {"a": "m40", "m0": "SUM(id)"} | {f"m{n + 1}": f"m{n} + m{n}" for n in range(40)},
            "unsupported: the calculations expand",
        ),
    ],
)
def test_refusals(shown, calculations, message):
    assert shown(data(calculations=calculations), tile("MEASURE(a)")).startswith(message)


@pytest.mark.parametrize(
    ("frame", "where", "ids"),
    [
        ("ORDER BY filed TRAILING 7 DAY", None, 24),
        ("ORDER BY `filed` TRAILING 7 DAY INCLUSIVE", None, 48),
        ("ORDER BY filed TRAILING 1 MONTH", "id < 8", 2),
        ("ORDER BY filed CURRENT OFFSET -1 DAY", None, 16),
        ("PARTITION BY * ORDER BY filed CUMULATIVE", "state = 'TX'", 37),
        ("PARTITION BY * EXCEPT (state)", None, 63),
    ],
)
def test_aggregate_over_shows_its_last_value(shown, frame, where, ids):
    dataset = data(calculations={"framed": f"SUM(id) AGGREGATE OVER ({frame})"})
    assert shown(dataset, tile("MEASURE(framed)", where=where)) == ids


def test_aggregate_over_reaches_outside_the_latest_period(shown):
    dataset = data(calculations={"growth": "SUM(id) - SUM(id) AGGREGATE OVER (ORDER BY filed TRAILING 7 DAY)"})
    assert shown(dataset, tile("MEASURE(growth)", period="`filed`")) == 32 - 24


@pytest.mark.parametrize("text", [r"'it''s'", r"'a\_\d\u00e9'", r"r'\d'", r"'a' 'b'", '"it\'s"', "'a\nb'"])
def test_text_in_a_formula_means_what_it_does_in_the_dataset(shown, text):
    assert shown(data(f"SELECT {text} AS v"), tile(f"COUNT_IF(v = {text})")) == 1

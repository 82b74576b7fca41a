import numpy as np
import pytest
from scipy import stats

from dashboard_monitor_tests.builders import board, data, param, picked


@pytest.fixture
def profile(folder):
    """Metrics of a table, by column and name."""

    def of(duckdb_query, field="value"):
        folder.sql(f"CREATE OR REPLACE TABLE gold.t AS {duckdb_query}")
        done = folder("profile", folder.dashboard(board(data("SELECT * FROM gold.t"))), "--json")
        assert done.code == 0, done.out
        found = {}
        for row in done.json:
            found.setdefault(row["column"], {})[row["metric"]] = row[field]
        return found

    return of


def alerts(metrics):
    return {name.removeprefix("alert_") for name in metrics if name.startswith("alert_")}


def test_numbers_match_scipy(profile):
    values = np.random.default_rng(1).exponential(50, 500).round(2)
    found = profile(f"SELECT unnest({values.tolist()})::DECIMAL(10, 2) AS x")["x"]
    expected = {
        "mean": values.mean(),
        "stddev": values.std(ddof=1),
        "min": values.min(),
        "max": values.max(),
        "skewness": stats.skew(values),
        "kurtosis": stats.kurtosis(values),
        **{f"p{percent}": np.percentile(values, percent) for percent in (5, 25, 50, 75, 95)},
        **{f"histogram_{bin}": count for bin, count in enumerate(np.histogram(values, 10)[0], 1)},
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_nan_is_missing_and_infinity_stays_out_of_the_moments(profile):
    found = profile("SELECT unnest('[1, 3, NaN, NULL]'::DOUBLE[]) AS x, unnest('[1, 3, inf, -inf]'::DOUBLE[]) AS y")
    assert (found["x"]["null_pct"], found["x"]["mean"], found["x"]["distinct_pct"]) == (50, 2, 50)
    assert (found["y"]["null_pct"], found["y"]["mean"], found["y"]["max"]) == (0, 2, 3)


def test_categories_and_duplicates(profile):
    query = "SELECT unnest(['a', 'a', 'b', 'c', NULL, NULL]) AS c"
    found = profile(query)
    assert (found[None]["row_count"], found[None]["duplicate_rows"]) == (6, 2)
    assert (found["c"]["entropy"], found["c"]["top_1"], found["c"]["distinct_pct"]) == (1.5, 2, 50)
    assert [profile(query, "label")["c"][f"top_{place}"] for place in (1, 2, 3)] == ["a", "b", "c"]


def test_nested_columns_are_profiled_as_text(profile):
    found = profile("SELECT [n % 2] AS a, {'k': n % 2} AS s, MAP {'k': n % 2} AS m FROM range(4) t(n)")
    assert [(found[name]["distinct_count"], found[name]["entropy"]) for name in "asm"] == [(2, 1)] * 3
    assert found[None]["duplicate_rows"] == 2


def test_hidden_values_are_not_listed(folder, profile):
    folder.configure(profile={"hide_values": ["*EMAIL"]})
    found = profile("SELECT 'a@example.com' AS work_email, 'TX' AS state", "label")
    assert "a@example.com" not in str(found)
    assert found["state"]["top_1"] == "TX"


def test_wide_datasets_say_what_they_skip(profile):
    found = profile(f"SELECT {', '.join(f'n % {k + 1} AS c{k}' for k in range(130))} FROM range(200) t(n)")
    assert set(found[None]) == {"row_count", "column_count", "duplicates_skipped", "histograms_skipped"}
    assert (found["c129"]["distinct_count"], "histogram_1" in found["c129"]) == (130, False)


ALERTING = """SELECT n AS id, 'x' AS same, 'v' || n % 51 AS many, 'v' || n % 50 AS few,
    if(n < 49, n % 2, NULL) AS sparse, if(n < 50, n % 2, NULL) AS half, n < 91 AS lopsided, n < 90 AS tilted,
    if(n < 11, 1000 + n % 2, n % 2) AS tail FROM range(100) t(n)"""


def test_alerts_and_their_edges(profile):
    assert {name: alerts(metrics) for name, metrics in profile(ALERTING).items() if alerts(metrics)} == {
        "id": {"unique"},
        "same": {"constant", "imbalanced"},
        "many": {"high_cardinality"},
        "sparse": {"missing"},
        "lopsided": {"imbalanced"},
        "tail": {"skewed"},
    }


def test_alert_thresholds_can_be_set(folder, profile):
    folder.configure(profile={"alerts": {"missing_pct": 0, "skewness": 9}})
    found = profile(ALERTING)
    assert (alerts(found["half"]), alerts(found["tail"])) == ({"missing"}, set())


def test_an_empty_dataset_has_no_rates(profile):
    found = profile("SELECT 1 AS n, 'a' AS c WHERE FALSE")
    assert (found[None]["row_count"], found["n"]["null_pct"], found["n"]["p50"], found["c"]["entropy"]) == (
        0,
        None,
        None,
        None,
    )


def test_parameters_are_bound_and_a_broken_dataset_costs_only_itself(folder):
    datasets = [
        data("SELECT * FROM gold.claims WHERE state = :s", param("s", picked("TX"))),
        data("SELECT gone", name="bad"),
    ]
    done = folder("profile", folder.dashboard(board(datasets)), "--json")
    whole = {(row["dataset"], row["metric"]): row["value"] for row in done.json if row["scope"] == "dataset"}
    assert (done.code, whole["d", "row_count"], whole["bad", "error"]) == (1, 3, None)


def test_large_whole_numbers_stay_exact(profile):
    least = 2**60 + 1
    found = profile(f"SELECT {least} + 2 * range AS id FROM range(3)")["id"]
    assert [found[metric] for metric in ("min", "p50", "mean", "max")] == [least, least + 2, least + 2, least + 4]
    assert (found["stddev"], found["histogram_1"], found["histogram_10"]) == (2, 1, 1)
    assert profile(f"SELECT unnest([1, {least}]) AS id", "label")["id"]["max"] == str(least)

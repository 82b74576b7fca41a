import pytest

from dashboard_monitor_tests.builders import board, data, tile

MONTH = 'DATE_TRUNC("MONTH", `filed`)'
NEWEST_FIRST = data("SELECT * FROM gold.claims ORDER BY id DESC")
BY_STATUS = "SELECT status, COUNT(*) AS n FROM gold.claims GROUP BY status"
BY_AMOUNT = [{"expression": "`amount`", "direction": "DESC"}]


def test_a_ratio_is_of_sums_and_a_raw_counter_shows_one_row(shown):
    rates = data("SELECT * FROM VALUES (1, 2), (1, 98) AS t(denied, total) ORDER BY total")
    assert shown(rates, tile("SUM(denied) / SUM(total)")) == 0.02
    assert shown(rates, tile("denied / total", raw=True)) == 0.5


@pytest.mark.parametrize(
    ("dataset", "widget", "value", "is_arbitrary"),
    [
        (NEWEST_FIRST, tile("`id`", raw=True), 32, False),
        (NEWEST_FIRST, tile("`id`", raw=True, show={"rowNumber": 0}), 32, False),
        (NEWEST_FIRST, tile("`filed`", raw=True, show={"rowNumber": 3}, where="state = 'TX'"), "2026-01-20", False),
        (NEWEST_FIRST, tile("`status`"), "open", False),
        (NEWEST_FIRST, tile("`patient`", show={"rowNumber": 3}), 2, False),
        (NEWEST_FIRST, tile("SUM(id)", target=("`state`", {})), 37, False),
        (NEWEST_FIRST, tile("`id`", raw=True, orders=BY_AMOUNT), 2, False),
        (data(f"{BY_STATUS} ORDER BY COUNT(*) DESC"), tile("`status`", show={"rowNumber": 2}), "denied", False),
        (data(f"{BY_STATUS} ORDER BY 2"), tile("SUM(n)", target=("`status`", {})), 1, False),
        (data(), tile("`status`"), "denied", True),
        (data(), tile("`patient`", raw=True, where="id < 4"), 1, True),
        (data(), tile("`id`", raw=True, where="id = 4"), 4, False),
        (data(), tile("`id`", raw=True, where="FALSE"), None, False),
        (data(), tile("SUM(id)", period=MONTH), 56, False),
        (data(), tile("SUM(id)", period=MONTH, where="id < 8"), 6, False),
        (data(), tile("SUM(id)", period="`patient`"), 32, False),
        (data(), tile("SUM(id)", period="NULLIF(patient, 4)"), 24, False),
        (data(), tile("COUNT(`*`)", period=MONTH, where="FALSE"), None, False),
        (data(), tile("`id`", period="`filed`", raw=True), 32, False),
        (data(), tile("year(filed)", period=MONTH, raw=True), 2026, True),
    ],
)
def test_which_row_is_shown(folder, dataset, widget, value, is_arbitrary):
    found = folder.tiles(board(dataset, widget))["w"]
    assert (found["status"], found["value"], found["is_arbitrary"]) == ("ok", value, is_arbitrary)


def test_a_comparison_period_leaves_the_headline_alone(folder):
    previous = {"period": {"type": "relative-to-value-period", "offset": -1}}
    found = folder.tiles(board(data(), tile("SUM(id)", period=MONTH, target=("SUM(id)", previous))))["w"]
    assert (found["value"], found["target"], found["period"]) == (56, 6, "2026-03-01T00:00:00")


@pytest.mark.parametrize(
    ("widget", "named"),
    [
        (tile("`id`", raw=True, show={"rowNumber": 7}), "past the last of 6 rows"),
        (tile("`id`", raw=True, show={"rowNumber": -1}), "rowNumber -1"),
        (tile("SUM(id)", limit=1), "`limit` is not understood"),
        (tile("SUM(id)", show={"transform": "cumulative"}), "`value.transform` is not understood"),
        (tile("SUM(id)", where="SUM(id) > 1"), "a filter on an aggregate"),
        (tile("SUM(id)", raw=True, target=("`state`", {})), "mixes aggregates with raw columns"),
    ],
)
def test_what_is_not_understood_is_never_guessed(shown, widget, named):
    refusal = shown(data(), widget)
    assert refusal.startswith("unsupported")
    assert named in refusal


def test_relationships_could_change_any_tile_and_refuse_them_all(folder):
    found = folder.tiles(board(data(), tile("SUM(id)")) | {"relationshipGraphs": [{"name": "x"}]})["w"]
    assert found["status"] == "unsupported"
    assert "relationshipGraphs" in found["message"]


def test_tiles_with_one_title_or_one_name_keep_their_own_values(folder):
    found = folder.tiles(board(data(), tile("MIN(id)", title="Amount"), tile("MAX(id)", title="Amount")))
    assert {name: row["value"] for name, row in found.items()} == {"w": 1, "w#2": 32}

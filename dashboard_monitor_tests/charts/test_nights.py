from datetime import date

import pytest

from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor_tests.builders import bars, chart, line, tile
from dashboard_monitor_tests.charts.conftest import SO_FAR


def test_a_mark_is_named_with_no_slice_by(business):
    business.folder.configure()
    business.show(
        chart("heatmap", {"state": "state", "channel": "channel", "n": "SUM(amount)"}, x="state", y="channel")
    )
    business.backfill(21)
    assert business.next() == []
    business.scale("TONIGHT AND state = 'NV' AND channel = 'web'", 1.8)
    assert [flag.slice for flag in business.next() if flag.type == "SLICE_DEVIATION"] == ["NV / web"]


def test_members_of_a_top_n_come_and_go(business):
    ranked = "SELECT state, SUM(amount) AS amount FROM gold.daily WHERE day = current_date() - 1 GROUP BY 1"
    top = chart("bar", {"state": "state", "amount": "amount"}, raw=True, x="state", y=("amount", "quantitative"))
    business.scale("state = 'NY'", 0.99)
    business.show(top, sql=f"{ranked} ORDER BY amount DESC LIMIT 3")
    business.backfill(21)
    business.scale("TONIGHT AND state = 'NY'", 1.03)
    assert business.nights(2) == []


def test_a_table_has_its_rows_counted_and_not_stored(business):
    business.show(chart("table", {"state": "state"}, raw=True))
    business.next()
    assert business.folder.query_ledger("SELECT dimensions, value FROM chart_snapshot") == [("[]", 40)]


def test_a_daily_chart_is_judged_on_its_first_night_and_its_mend_is_quiet(business):
    business.show(line("DAY"), sql=SO_FAR)
    business.scale("TONIGHT", 0.8)
    (flag,) = business.next()
    assert (flag.type, flag.period) == ("ANOMALY", date(2026, 3, 10))
    assert business.folder.sql(flag.sql.replace("`", '"'))[0][0] == pytest.approx(flag.value)
    business.scale("day = '2026-03-10'", 1.25)
    assert business.next() == []
    assert [ending.kind for ending in business.endings] == ["recovered"]


def test_a_short_whole_week_is_flagged_and_a_week_that_has_only_begun_is_not(business):
    business.show(
        line("WEEK", name="sound", where="state = 'TX'"), line("WEEK", name="short", where="state = 'CA'"), sql=SO_FAR
    )
    business.scale("day BETWEEN '2026-03-02' AND '2026-03-08' AND state = 'CA'", 0.8)
    assert [(flag.widget, flag.period) for flag in business.next()] == [("short", date(2026, 3, 2))]


@pytest.mark.parametrize(
    "rows",
    [
        "SELECT * FROM gold.daily WHERE day >= current_date() - 100 AND day < current_date()",
        "SELECT * FROM gold.daily WHERE day >= now() - INTERVAL 100 DAYS AND day < current_date()",
        "SELECT * FROM gold.daily WHERE day < current_date() - 2",
        "SELECT * FROM gold.daily WHERE day >= current_date() - 30 AND day < current_date()",
        "SELECT * FROM gold.kept",
    ],
)
def test_clean_nights_across_a_months_end_are_quiet(business, rows):
    business.night = date(2026, 3, 29)
    business.show(*(line(unit, name=unit, color="state") for unit in ("DAY", "WEEK", "MONTH")), sql=rows)
    for _ in range(5):
        last = f"DATE '{business.night}' + 1"
        business.folder.sql(
            f"CREATE OR REPLACE TABLE gold.kept AS FROM gold.daily WHERE day BETWEEN {last} - 90 AND {last}"
        )
        assert business.next() == []


def test_a_new_month_is_quiet_under_late_rows_and_for_a_distinct_count(business):
    business.night = date(2026, 3, 29)
    arrived = f"{SO_FAR} AND day + CAST(IF(n < 21, n % 3 + 1, 0) AS INT) < current_date()"
    business.show(line("MONTH"), line("MONTH", "COUNT(DISTINCT state)", "states"), sql=arrived)
    assert business.nights(7) == []


def test_a_month_that_ends_short_has_not_recovered(business):
    business.night = date(2026, 3, 29)
    business.show(line("MONTH"), sql=SO_FAR)
    business.backfill(14)
    business.scale("day BETWEEN '2026-03-02' AND '2026-03-06'", 0)
    assert business.nights(2)
    business.next()
    assert "March 2026 ended at" in next(each.sentence for each in business.endings if each.kind == "retired")


def test_a_dataset_with_a_row_a_month_makes_a_monthly_chart(business):
    business.night = date(2026, 3, 29)
    business.show(
        line("DAY"), sql=f"SELECT date_trunc('MONTH', day) day, SUM(amount) amount FROM ({SO_FAR}) GROUP BY 1"
    )
    assert business.nights(4) == []
    assert business.folder.query_ledger("SELECT DISTINCT grain FROM chart_periods") == [("month",)]


def test_a_period_is_stored_again_only_when_it_changes(business):
    business.folder.configure()
    business.show(line("DAY"), sql=SO_FAR)
    business.nights(2)
    assert [row.first_day for row in business.folder.ledger.current(PeriodValue, business.night)] == [business.night]


def test_a_chart_must_sum_to_its_metrics_tiles(business):
    business.folder.rules("metrics", {"metrics": {"sales": {"titles": ["w", "whole", "part", "mean"]}}})
    others = (
        bars("state", name="whole"),
        bars("state", name="part", where="n > 3"),
        bars("state", "AVG(amount)", "mean"),
    )
    business.show(tile("SUM(amount)"), *others)
    assert [(flag.type, flag.widget) for flag in business.next()] == [("CONSISTENCY", "part")]


def test_a_load_that_breaks_only_a_chart_is_held(business):
    business.folder.configure(tables={"gold.shown": {"sql": "SELECT * FROM gold.daily"}})
    business.show(tile("SUM(amount)"), chart("table", {"state": "state"}, raw=True), sql="SELECT * FROM gold.shown")
    assert business.folder.publish(date(2026, 3, 10)) == {}
    business.folder.sql("ALTER TABLE gold.daily RENAME state TO region")
    assert (
        "c on claims would go from 13,200 rows to an error" in business.folder.publish(date(2026, 3, 11))["gold.shown"]
    )


@pytest.mark.parametrize("factor", [1, 5])
def test_a_month_so_far_is_judged_after_a_backfilled_gap_across_its_turn(business, factor):
    business.night = date(2026, 3, 27)
    business.show(line("MONTH"), sql=SO_FAR)
    business.backfill(14)
    business.next()
    business.night = date(2026, 4, 3)
    business.backfill(6)
    business.scale("TONIGHT", factor)
    assert [flag.expected for flag in business.next()] == [pytest.approx(4016, rel=0.01)] * (factor != 1)

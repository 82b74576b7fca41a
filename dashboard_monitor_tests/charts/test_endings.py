"""What a daily chart's recovery says of the day that was flagged."""

import pytest

from dashboard_monitor_tests.builders import line
from dashboard_monitor_tests.charts.conftest import SO_FAR


@pytest.mark.parametrize(
    ("factor", "state"),
    [
        (1, "still shows 501.95, so it has not been mended, and is still in any widget that covers it"),
        (2, "now shows 1,003.9"),
    ],
)
def test_a_day_that_has_not_changed_is_said_not_to_be_mended(business, factor, state):
    business.show(line("DAY", title="Sales"), sql=SO_FAR)
    business.scale("TONIGHT", 0.5)
    assert business.next()
    business.scale("day = '2026-03-10'", factor)
    assert business.next() == []
    assert f"That is its newest day; 2026-03-10 {state}. It was 501.95" in business.endings[0].sentence

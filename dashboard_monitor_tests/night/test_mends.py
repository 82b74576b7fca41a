"""A mend is judged by every widget that would have judged its day, and without the rows that always come late."""

from datetime import date

import pytest

from dashboard_monitor.model.periods import DAY
from dashboard_monitor.night import detection
from dashboard_monitor_tests.builders import bars, board, data, line, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY
from dashboard_monitor_tests.night.test_endings import alerts, cut
from dashboard_monitor_tests.night.test_flagged_days import (
    FLAGGED,
    LAST_DAYS,
    RIGHT,
    UNCHECKED,
    WINDOW,
    after,
    said,
    states,
)
from dashboard_monitor_tests.night.test_partial_reloads import NEVADA, TENTH, beside_a_window, reload

CLAIMS = tile("COUNT(*)", "claims", title="Claims")
WIDE = data(LAST_DAYS.format(12), name="window")


def only_a_full_reload_mends(shop, objection):
    reload(shop, TENTH, but=NEVADA)
    shop.next()
    assert states(shop)["claims"] == "flagged" and f"but {objection}" in said(shop)[0][1]
    reload(shop, TENTH)
    shop.again()
    assert set(states(shop).values()) == {"right"}


def test_a_slice_that_only_another_widget_has(shop, asked, monkeypatch):
    shop.folder.dashboard(board([data(YESTERDAY), WIDE], bars("status"), CLAIMS, WINDOW))
    shop.backfill(12)
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    asked.clear()
    assert after(shop) == FLAGGED and len(asked) == 1
    only_a_full_reload_mends(shop, "Claims for state NV has no rows")
    monkeypatch.setattr(detection, "_MOST_LOOKS_AT_OTHERS", 1)
    shop.again()
    assert states(shop) == UNCHECKED


def test_a_total_that_only_another_dashboard_has(shop):
    shop.folder.dashboard(board([data(YESTERDAY), WIDE], bars("status"), WINDOW))
    shop.folder.dashboard(board(data(f"{YESTERDAY} AND {NEVADA}"), CLAIMS), "nevada")
    shop.backfill(12)
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    only_a_full_reload_mends(shop, "Claims on nevada shows 0")


@pytest.mark.parametrize("other", [CLAIMS, line("DAY", "COUNT(*)", "claims", title="Claims", on="window")])
def test_a_skipped_day_is_judged_by_widgets_that_its_night_did_not_see(shop, other):
    stateless = data(LAST_DAYS.format(12).replace("*", "day, amount"), name="stateless")
    shop.folder.dashboard(board([data(YESTERDAY), WIDE, stateless], line("DAY", on="stateless"), other))
    shop.night -= DAY
    shop.backfill(12)
    shop.next()
    shop.night += DAY
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    only_a_full_reload_mends(shop, "Claims for state NV has no rows")


def load(shop, but="false"):
    """Half of a day's rows come a night late."""
    arrived = f"(day <= '{shop.night}' OR (TONIGHT AND n % 8 < 4)) AND NOT ({but})"
    shop.spoil(f"DELETE FROM gold.daily; INSERT INTO gold.daily FROM feed WHERE {arrived}")
    return alerts(shop.next())


def test_late_rows_neither_mend_a_tiles_day_nor_hide_its_mend(shop):
    shop.folder.dashboard(board([data(YESTERDAY), WIDE], BILLED, CLAIMS, WINDOW))
    shop.night = date(2026, 3, 4)
    assert not [load(shop) for _ in range(5)][-1]
    shop.spoil(f"UPDATE feed SET amount = amount / 4 WHERE {TENTH}")
    assert load(shop)
    shop.spoil(f"UPDATE feed SET amount = amount * 2 WHERE {TENTH}")
    # It is still half of what it should be, and so just what a new day shows. No younger day has grown yet.
    assert not load(shop) and states(shop) == UNCHECKED
    assert not load(shop) and states(shop) == FLAGGED and "for 2026-03-10 now shows 4,650" in said(shop)[0][1]
    shop.spoil(f"UPDATE feed SET amount = amount * 2 WHERE {TENTH}")
    reload(shop, TENTH, but=NEVADA)
    shop.again()
    assert states(shop) == FLAGGED
    assert not load(shop, but=f"{TENTH} AND {NEVADA}") and states(shop) == FLAGGED
    assert not load(shop) and states(shop) == UNCHECKED
    assert not load(shop) and states(shop) == RIGHT


def test_a_reload_that_inflates_every_day_alike_is_not_taken_for_late_rows(shop):
    beside_a_window(shop, BILLED)
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    shop.next()
    reload(shop, TENTH)
    shop.spoil(f"UPDATE gold.daily SET amount = amount * 2 WHERE day <= '{shop.night}'")
    for _ in range(3):
        shop.next()
        assert [kind for kind, _ in said(shop)] == ["not_evaluated"]


@pytest.mark.parametrize(
    "slip",
    [
        "DELETE FROM gold.daily WHERE day < '2026-03-10'",
        "UPDATE gold.daily SET amount = amount * 0.7 WHERE day < '2026-03-12'",
    ],
)
def test_earlier_days_that_have_gone_or_shrunk_vouch_for_no_mend(shop, slip):
    beside_a_window(shop, BILLED)
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    shop.next()
    reload(shop, TENTH)
    shop.spoil(slip)
    shop.next()
    assert [kind for kind, _ in said(shop)] == ["not_evaluated"]

"""The smallest segments that hold a move, from rows in the warehouse to a flag's `drivers`."""

import pytest

from dashboard_monitor.detect.causes.segments import Cell, holding
from dashboard_monitor_tests.builders import tile
from dashboard_monitor_tests.detect.series import alerts, sliced
from dashboard_monitor_tests.monitor import BILLED


def test_the_narrowest_segment_is_named_unless_a_simpler_one_explains_as_much(monitor):
    monitor.folder.configure(slice_by=["state", "status"])
    monitor.spoil("UPDATE gold.daily SET amount = amount * (0.8 + hash(day, n) % 400 / 1000)")
    monitor.show(BILLED, tile("ROUND(AVG(amount), 2)", "average", title="Average"))
    monitor.backfill(12)

    def spoilt(rows):
        monitor.spoil(f"UPDATE gold.daily SET amount = amount * 4 WHERE day = '{monitor.night}' AND ({rows})")
        flags = {flag.name: flag for flag in monitor.again()}
        monitor.spoil(f"UPDATE gold.daily SET amount = amount / 4 WHERE day = '{monitor.night}' AND ({rows})")
        return flags

    flags = spoilt("state = 'TX' AND status = 'denied'")
    for name in ("Billed", "Average", "Billed for state TX"):
        assert flags[name].drivers == ({"state": "TX", "status": "denied"},)
        assert flags[name].cause.endswith("of the move is in state TX with status denied.")
    assert spoilt("state = 'TX'")["Billed"].drivers == ({"state": "TX"},)
    assert {each["state"] for each in spoilt("state IN ('TX', 'NV') AND status = 'denied'")["Billed"].drivers} == {
        "TX",
        "NV",
    }
    assert spoilt("TRUE")["Billed"].drivers is None


@pytest.mark.parametrize(("tonight", "drivers"), [((100, 40, 50), ({"state": "CA"},)), ((50, 50, 25), None)])
def test_stored_slices_give_the_drivers_of_one_column(tonight, drivers):
    usual = {"TX": 100, "CA": 100, "NV": 50}
    rows = sliced(**{state: [usual[state]] * 14 + [value] for state, value in zip(usual, tonight, strict=True)})
    assert alerts(rows)[0].drivers == drivers


@pytest.mark.parametrize(("noise", "is_named"), [(4, True), (100, False)])
def test_a_segment_is_named_only_if_it_differs_from_the_rest_by_more_than_chance(noise, is_named):
    moves = {"ios": -20, "android": -20, "web": -1}
    cells = {(("channel", name),): Cell(move, 100, noise) for name, move in moves.items()}
    assert (holding(cells, -41) is not None) == is_named

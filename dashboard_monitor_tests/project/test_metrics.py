"""Which metric governs a tile has one answer."""

import pytest

from dashboard_monitor.night.hindsight import governed_metrics

TILE = {"dashboard": "claims", "widget": "billed"}


def test_a_binding_wins_over_a_title_wherever_it_is_asked(monitor):
    bound = {"tiles": [{"dashboard": "claims", "widget": "billed"}]}
    monitor.folder.rules("metrics", {"metrics": {"by_title": {"titles": ["Billed"]}, "by_binding": bound}})
    monitor.folder.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 0}]})
    assert [flag.metric for flag in monitor.next() if flag.type == "ANOMALY"] == ["by_binding"]
    governed = governed_metrics(monitor.folder.project, monitor.folder.ledger)
    assert {name: len(tiles) for name, tiles in governed.items()} == {"by_title": 0, "by_binding": 1}


@pytest.mark.parametrize(
    ("gross", "net", "claim"),
    [
        ({"titles": ["Total billed"]}, {"titles": ["Net", "total  BILLED"]}, "the title 'total  BILLED'"),
        ({"tiles": [TILE]}, {"tiles": [TILE]}, "the tile billed on claims"),
    ],
)
def test_two_metrics_cannot_claim_one_tile(empty_folder, gross, net, claim):
    empty_folder.rules("metrics", {"metrics": {"gross": gross, "net": net}})
    done = empty_folder("status")
    assert done.code == 2 and "metrics.yaml" in done.err
    assert f"the metrics gross and net both claim {claim}" in done.err


def test_a_metric_may_repeat_itself_and_a_page_may_narrow_a_binding(empty_folder):
    gross, net = {"titles": ["Billed", "billed"], "tiles": [TILE]}, {"tiles": [TILE | {"page": "net"}]}
    empty_folder.rules("metrics", {"metrics": {"gross": gross, "net": net}})
    assert empty_folder.project.metrics.governing("claims", "net", "billed", "Billed") == "net"

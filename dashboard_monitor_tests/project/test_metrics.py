"""Which metric governs a tile has one answer."""

from dashboard_monitor.night.hindsight import governed_metrics


def test_a_binding_wins_over_a_title_wherever_it_is_asked(monitor):
    bound = {"tiles": [{"dashboard": "claims", "widget": "billed"}]}
    monitor.folder.rules("metrics", {"metrics": {"by_title": {"titles": ["Billed"]}, "by_binding": bound}})
    monitor.folder.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 0}]})
    assert [flag.metric for flag in monitor.next() if flag.type == "ANOMALY"] == ["by_binding"]
    governed = governed_metrics(monitor.folder.project, monitor.folder.ledger)
    assert {name: len(tiles) for name, tiles in governed.items()} == {"by_title": 0, "by_binding": 1}

import httpx

from dashboard_monitor.app.access import Access
from dashboard_monitor.app.server import serving
from dashboard_monitor.ledger.rules import current_rules, seed_rules


def test_an_edit_from_the_app_is_a_delta_commit(remote, workspace):
    remote.rules("alert_rules", {"rules": [{"name": "jump", "type": "ANOMALY", "threshold": 10}]})
    seed_rules(remote.ledger, remote.project.seed_rules)
    commits = len(workspace.engines.history("dashboard_monitor.alert_rules"))
    form = {"name": "jump", "based_on": 1, "type": "ANOMALY", "enabled": "on", "test": "threshold", "threshold": 25}
    with serving(remote.root, Access(port=0)) as app, httpx.Client(trust_env=False, timeout=120) as client:
        saved = client.post(f"{app.url}/rules/edit", data=form | {"severity": "high", "action": "save"})
    assert saved.status_code == 303, saved.text
    assert [rule.threshold for rule in current_rules(remote.ledger)] == [25]
    assert len(workspace.engines.history("dashboard_monitor.alert_rules")) == commits + 1

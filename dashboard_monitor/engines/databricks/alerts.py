"""Keeping one native SQL alert in step with its description."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from databricks.sdk import WorkspaceClient
from databricks.sdk.service import sql

from dashboard_monitor.engines.databricks.workspace import asking, workspace_client
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.connections import DatabricksSettings

_EVERY_TIME = 1
"""Seconds until it may notify again. With none, a second bad night in a row would be silent."""


@dataclass(frozen=True)
class Alert:
    name: str
    query: str
    column: str
    """It fires when this column of the query's one row is above zero."""
    cron: str
    timezone: str
    emails: Sequence[str]
    destinations: Sequence[str]


def own_email(settings: DatabricksSettings) -> str:
    with asking("finding who is signed in"):
        user = str(workspace_client(settings).current_user.me().user_name)
    if "@" not in user:
        raise InputError(f"the service principal {user} has no mailbox: give --email or --destination")
    return user


def existing_alerts(settings: DatabricksSettings, name: str) -> list[str]:
    with asking("listing alerts"):
        alerts = list(_listing(workspace_client(settings)))
    return [alert["id"] for alert in alerts if alert.get("display_name") == name and not _is_trashed(alert)]


def save_alert(settings: DatabricksSettings, alert: Alert) -> str:
    """Creates it, or updates the one of its name. Returns its id."""
    api, wanted = workspace_client(settings).alerts_v2, _in_full(alert, settings.warehouse_id)
    existing = existing_alerts(settings, alert.name)
    if len(existing) > 1:
        raise InputError(f"several alerts are named {alert.name!r}: delete all but one of {', '.join(existing)}")
    with asking(f"saving the alert {alert.name!r}"):
        if existing:
            api.update_alert(existing[0], wanted, update_mask=",".join(wanted.as_dict()))
            return existing[0]
        created = str(api.create_alert(wanted).id)
        # If a reply was lost, the SDK has asked twice and got two.
        trash_alerts(settings, alert.name, but=created)
    return created


def trash_alerts(settings: DatabricksSettings, name: str, but: str | None = None) -> None:
    with asking(f"removing the alert {name!r}"):
        for each in existing_alerts(settings, name):
            if each != but:
                workspace_client(settings).alerts_v2.trash_alert(each)


def _listing(client: WorkspaceClient) -> Iterator[dict[str, Any]]:
    """The SDK that dagster-databricks allows looks for `results`. The API has since renamed them `alerts`."""
    query: dict[str, str] = {}
    while True:
        page: Any = client.api_client.do("GET", "/api/2.0/alerts", query=query)
        yield from page.get("alerts") or page.get("results") or ()
        if not page.get("next_page_token"):
            return
        query = {"page_token": page["next_page_token"]}


def _is_trashed(alert: dict[str, Any]) -> bool:
    return alert.get("lifecycle_state") in ("TRASHED", "DELETED")


def _in_full(alert: Alert, warehouse: str) -> sql.AlertV2:
    subscriptions = [
        *(sql.AlertV2Subscription(user_email=email) for email in alert.emails),
        *(sql.AlertV2Subscription(destination_id=destination) for destination in alert.destinations),
    ]
    return sql.AlertV2(
        display_name=alert.name,
        query_text=alert.query,
        warehouse_id=warehouse,
        custom_description="{{QUERY_RESULT_TABLE}}",
        evaluation=sql.AlertV2Evaluation(
            source=sql.AlertV2OperandColumn(name=alert.column),
            comparison_operator=sql.ComparisonOperator.GREATER_THAN,
            threshold=sql.AlertV2Operand(value=sql.AlertV2OperandValue(double_value=0)),
            empty_result_state=sql.AlertEvaluationState.ERROR,
            notification=sql.AlertV2Notification(retrigger_seconds=_EVERY_TIME, subscriptions=subscriptions),
        ),
        schedule=sql.CronSchedule(
            quartz_cron_schedule=alert.cron, timezone_id=alert.timezone, pause_status=sql.SchedulePauseStatus.UNPAUSED
        ),
    )

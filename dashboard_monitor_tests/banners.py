"""Looking at a dashboard's banner as a viewer does."""

from datetime import datetime

from dashboard_monitor.engines.opening import reading
from dashboard_monitor.sql.clock import pin
from dashboard_monitor.sql.viewers import NOBODY, bind_viewer

TABLE = "monitoring.status"


def banner(folder, dashboard="claims", *, viewer=NOBODY, at=None):
    """Its sentence and its date."""
    project, sql = folder.project, folder("banner", dashboard, "--sql").out
    with reading(project) as warehouse:
        (row,) = warehouse.query(pin(bind_viewer(sql, viewer), at or datetime.now(project.settings.timezone)))
    return row


def pasted(definition, printed):
    first, *others = definition["pages"]
    first = first | {"layout": printed["pages"][0]["layout"] + first["layout"]}
    return {"datasets": definition["datasets"] + printed["datasets"], "pages": [first, *others]}

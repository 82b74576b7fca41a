"""What a team's own Dagster code imports. It is apart from the package's root, which loads without Dagster."""

from dashboard_monitor.orchestration.component import MonitorComponent
from dashboard_monitor.orchestration.translator import MonitorTranslator, Subject

__all__ = ["MonitorComponent", "MonitorTranslator", "Subject"]

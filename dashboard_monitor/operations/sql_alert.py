"""The native SQL alert: a second way to hear of a bad night, which works even when Dagster does not."""

from datetime import date, datetime, time, timedelta

from dashboard_monitor.model.runs import Stage
from dashboard_monitor.project.rules import FlagType, Severity
from dashboard_monitor.project.settings import Settings
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_text

COLUMN = "problems"

_QUERY = """\
WITH latest AS (
  SELECT max(`date`) AS night, max(`date`) FILTER (WHERE stage = '{last_stage}') AS evaluated
  FROM {runs} WHERE `date` <= {due}
),
found AS (
  SELECT message FROM {flags} JOIN latest ON `date` = night
  WHERE NOT suppressed AND severity IN ({severities}) AND type <> '{draft}'
  UNION ALL
  SELECT concat('The night of ', {due}, ' has not been evaluated.') FROM latest WHERE NOT evaluated <=> {due}
)
SELECT count(*) AS {column}, array_join(slice(sort_array(collect_list(message)), 1, 20), ' | ') AS first_20
FROM found"""


def alert_query(settings: Settings, schema: str, lowest: Severity, minutes: int) -> str:
    """Counts the latest night's unsuppressed flags, and one more if last night's detection has not finished."""
    then = f"current_timestamp() - INTERVAL {minutes} MINUTES"
    due = f"date_sub(to_date(convert_timezone({quote_text(settings.timezone.key)}, {then})), 1)"
    return _QUERY.format(
        column=COLUMN,
        runs=quote_dotted(f"{schema}.stage_runs"),
        flags=quote_dotted(f"{schema}.monitoring_flags"),
        draft=FlagType.DRAFT.value,
        last_stage=Stage.FLAGS.value,
        due=due if settings.final_night is None else f"least({due}, DATE '{settings.final_night}')",
        severities=", ".join(quote_text(severity) for severity in Severity if severity.rank >= lowest.rank),
    )


def alert_cron(settings: Settings, minutes: int) -> str:
    """In Quartz's syntax: each day, `minutes` after the nightly job starts."""
    at = datetime.combine(date.min, time(settings.hour)) + timedelta(minutes=minutes)
    return f"0 {at.minute} {at.hour} * * ?"

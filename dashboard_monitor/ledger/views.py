"""The ledger as people query it: a view for each kind of row, with names in place of ids and nothing superseded.

The SQL here is what DuckDB and Databricks have in common. `{...}` is a part that a dialect spells.
"""

from collections.abc import Sequence
from datetime import date, datetime

from dashboard_monitor.engines.store import Dialect
from dashboard_monitor.model.decisions import Acceptance, Acknowledgement
from dashboard_monitor.model.definitions import Definition, Placement
from dashboard_monitor.model.incidents import Incident
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.records import Record
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import StageRun

AsOf = tuple[tuple[date, datetime], ...]
"""Nights, each with a time after which its runs do not count."""

_VIEWS = {
    "dashboard_kpi_snapshot": """
        SELECT o.date, d.dashboard, d.page, d.widget, o.parameter_set, d.title, d.dataset, o.standing, o.status,
          o.message, o.value, o.text, o.display, o.target, o.period_shown AS period, o.parts, d.tables, {sql} AS sql,
          d.statement AS definition, d.fingerprint, d.form, o.weight, o.first_day, o.last_day, o.other_terms,
          o.is_arbitrary, d.depends_on_viewer, o.entity, o.seen_at, o.viewer
        FROM {observed} WHERE o.stage = 'dashboard_kpi_snapshot'""",
    "kpi_slice_snapshot": """
        SELECT o.date, d.dashboard, d.page, d.widget, o.parameter_set, d.title, d.dataset, o.standing,
          {dimension} AS slice_column, {member} AS slice, o.is_other, o.value, o.text, o.parts, o.weight,
          o.reconciliation, o.message AS reason, o.entity, o.seen_at, o.viewer
        FROM {observed} WHERE o.stage = 'kpi_slice_snapshot'""",
    "chart_snapshot": """
        SELECT o.date, d.dashboard, d.page, d.widget, d.kind, o.parameter_set, o.viewer, d.title, d.dataset, o.standing,
          o.status, o.message, o.measure, o.dimensions, o.value, o.text, o.weight, o.grain, o.entity, o.seen_at
        FROM {observed} WHERE o.stage = 'chart_snapshot'""",
    "chart_periods": """
        SELECT past.date, dashboard, page, widget, parameter_set, viewer, title, measure, dimensions, grain, first_day,
          last_day, value, is_revision, previous, has_left, past.entity, seen_at
        FROM ({current_periods}) AS past JOIN ({placements}) AS placed ON past.entity = placed.entity""",
    "profile_metrics": """
        SELECT o.date, d.dashboard, d.dataset, IF({member} IS NULL, 'dataset', 'column') AS scope,
          {member} AS {column}, o.measure AS metric, o.value, o.text AS label, o.standing, o.entity, o.seen_at
        FROM {observed} WHERE o.stage = 'profile_metrics' AND d.dataset IS NOT NULL
        UNION ALL
        SELECT * FROM (
          SELECT o.date, d.dashboard, d.dataset, 'dataset' AS scope, NULL AS {column}, metric, NULL AS value,
            CASE metric WHEN 'sql' THEN {sql} WHEN 'tables' THEN d.tables
              WHEN 'first_day' THEN CAST(o.first_day AS STRING) ELSE CAST(o.last_day AS STRING) END AS label,
            o.standing, o.entity, o.seen_at
          FROM {observed} CROSS JOIN (VALUES ('sql'), ('tables'), ('first_day'), ('last_day')) AS facts(metric)
          WHERE o.stage = 'profile_metrics' AND o.measure IN ('row_count', 'profile_skipped')
        ) AS facts WHERE label IS NOT NULL""",
    "monitoring_flags": """
        SELECT date, type, severity, rule, dashboard, page, widget, parameter_set, title, dataset, {column},
          slice_column, slice, metric, watch, value, expected, previous, low, high, display, expected_display,
          learning, suppression IS NOT NULL AS suppressed, suppression, incident, blocking, message, cause, sql,
          since, period, viewer, drivers, entity, found_at
        FROM ({current_results}) AS found WHERE stage = 'monitoring_flags' AND outcome <> 'passed'""",
    "stage_runs": "SELECT date, stage, outcome, observed, ran_at AS finished_at FROM ({latest_runs}) AS found",
    "stage_failures": """
        SELECT date, stage, message, outcome = 'not_evaluated' AS unsupported, dashboard, page, widget,
          parameter_set, title, dataset, viewer
        FROM ({current_results}) AS found WHERE stage <> 'monitoring_flags'""",
    "incidents": """
        SELECT date, id,
          IF(state <> 'resolved' AND recorded_at > CASE severity WHEN 'critical' THEN as_critical
            WHEN 'high' THEN as_high ELSE as_info END, 'acknowledged', state) AS state,
          opened, severity, type, dashboard, message, cause, flags, evaluated, observed
        FROM ({latest_incidents}) AS found LEFT JOIN (
          SELECT incident, MIN(made_at) AS as_info, MIN(IF(severity = 'info', NULL, made_at)) AS as_high,
            MIN(IF(severity = 'critical', made_at, NULL)) AS as_critical
          FROM {acknowledgements} GROUP BY incident
        ) AS acknowledged ON id = incident""",
    "accepted_changes": """
        SELECT dashboard, page, widget, dataset, since, author, reason, made_at, name, incident, one_off, undone
        FROM {acceptances}""",
    "gate_verdicts": """
        SELECT date, {table}, version, rule AS {check}, blocking, severity, owner, outcome, message, offending_rows,
          checked_rows, threshold, sample, quarantined_in, is_late, sql, found_at AS checked_at
        FROM {results} WHERE stage = 'gate'""",
    "dashboard_verdicts": """
        SELECT date, dashboard, rule AS {check}, outcome, message, owner, sample, found_at AS checked_at
        FROM {results} WHERE stage = 'last_mile'""",
}


def views(dialect: Dialect) -> dict[str, str]:
    definitions = dialect.table(Definition.TABLE)
    parts = {name: dialect.column(name) for name in ("table", "column", "check")} | {
        "observed": f"({current_rows(dialect, Observation)}) AS o JOIN {definitions} AS d ON o.definition = d.id",
        "sql": f"NULLIF({dialect.interleave('d.sql_pieces', 'o.sql_dates')}, '')",
        "dimension": dialect.json_item("o.dimensions", 0, 0),
        "member": dialect.json_item("o.dimensions", 0, 1),
        "results": dialect.table(Result.TABLE),
        "current_results": current_rows(dialect, Result),
        "current_periods": current_rows(dialect, PeriodValue),
        "placements": _latest_rows(dialect, Placement, ("entity",)),
        "latest_runs": _latest_rows(dialect, StageRun, ("date", "stage")),
        "latest_incidents": _latest_rows(dialect, Incident, ("date", "id")),
        "acknowledgements": dialect.table(Acknowledgement.TABLE),
        "acceptances": dialect.table(Acceptance.TABLE),
    }
    return {name: query.format_map(parts).strip() for name, query in _VIEWS.items()}


def current_rows(dialect: Dialect, table: type[Record], as_of: AsOf = ()) -> str:
    """A run that crashed has a result that says so, but the values of the run before it are better than none."""
    terms = ["outcome <> 'error'"] if table is not Result else []
    terms += [f"(date <> {dialect.literal(night)} OR ran_at <= {dialect.literal(time)})" for night, time in as_of]
    counted = f" WHERE {' AND '.join(terms)}" if terms else ""
    runs = f"SELECT date, stage, MAX(ran_at) AS ran_at FROM {dialect.table(StageRun.TABLE)}{counted}"
    return (
        f"SELECT own.* FROM {dialect.table(table.TABLE)} AS own JOIN ({runs} GROUP BY date, stage) AS run "
        f"ON own.date = run.date AND own.stage = run.stage AND own.{table.STAMP} = run.ran_at"
    )


def _latest_rows(dialect: Dialect, table: type[Record], per: Sequence[str]) -> str:
    return last_of(dialect, dialect.table(table.TABLE), per, table.STAMP or "")


def last_of(dialect: Dialect, rows: str, per: Sequence[str], by: str, condition: str = "TRUE") -> str:
    groups = f"PARTITION BY {', '.join(map(dialect.column, per))} " if per else ""
    recency = f"ROW_NUMBER() OVER ({groups}ORDER BY {by} DESC)"
    ranked = f"SELECT *, {recency} AS recency FROM {rows} WHERE {condition}"
    return f"SELECT * FROM ({ranked}) AS ranked WHERE recency = 1"

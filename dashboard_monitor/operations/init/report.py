"""What `init` says of a new project: each proposal or why there is none, and whether the gate can hold anything."""

from collections.abc import Iterator

from dashboard_monitor.model.wording import counted, listed
from dashboard_monitor.operations.init.proposals import KEY_ENDINGS, MOST_SLICE_VALUES, key_columns
from dashboard_monitor.operations.init.scaffold import Started
from dashboard_monitor.operations.init.survey import Profile, Survey, is_empty

_NO_DASHBOARD = "no dashboard was given"
_NO_WAREHOUSE = "no --duckdb was given, so no data was read"


def contents(started: Started) -> str:
    dashboards = started.survey.dashboards
    widgets = sum(len(dashboard.widgets) for dashboard in dashboards)
    return f"{counted(len(dashboards), 'dashboard')} and {counted(widgets, 'widget')}"


def proposed(started: Started) -> Iterator[str]:
    yield f"Slice by: {', '.join(started.slice_by) or _none(_why_no_slices(started.survey))}"
    yield f"Governed metrics: {', '.join(started.metrics) or _none(_why_no_metrics(started.survey))}"
    yield from _checks(started)
    if started.holidays:
        yield f"Holidays: {started.holidays}, as they explain the odd days in the data"


def unread(started: Started) -> list[str]:
    errors = {"dataset": started.survey.unread_datasets, "table": started.survey.unread_tables}
    return [
        f"Could not read the {kind} {name}: {error}" for kind, found in errors.items() for name, error in found.items()
    ]


def protection(started: Started) -> str:
    """`init` writes no table's SQL, so only what dbt stages can be behind the gate."""
    if staged := sorted(started.dbt.staged):
        return (
            f"The gate can hold {listed(staged)}, if you run `dashboard-monitor publish` after dbt builds gold.\n"
            "Every other table is only watched. `dashboard-monitor status` lists the widgets that no gate protects."
        )
    remedy = (
        "give its dbt model `meta: {publish_to: SCHEMA}` (see docs/dbt.md)"
        if started.dbt.tables
        else "give it its `sql` under `tables` in monitor.yaml (see docs/checks.md)"
    )
    return (
        "This project only watches, and holds nothing: a bad load can raise an alert, but viewers will still see it.\n"
        f"To put a gold table behind the gate, {remedy}."
    )


def _none(why: str) -> str:
    return f"none, as {why}"


def _why_no_slices(survey: Survey) -> str:
    if not survey.dashboards:
        return _NO_DASHBOARD
    if not any(dashboard.widgets for dashboard in survey.dashboards):
        return "no widget shows data"
    if not survey.has_warehouse:
        return f"no filter names a column, and {_NO_WAREHOUSE}"
    if not survey.datasets:
        return "no dataset could be read"
    datasets = "the datasets that could be read" if survey.unread_datasets else "the datasets"
    if all(map(is_empty, survey.datasets)):
        return f"{datasets} have no rows today"
    return f"{datasets} have no text column that is mostly filled and repeats 2 to {MOST_SLICE_VALUES} values"


def _why_no_metrics(survey: Survey) -> str:
    if not survey.dashboards:
        return _NO_DASHBOARD
    if not any(widget.kind is None for dashboard in survey.dashboards for widget in dashboard.widgets):
        return "there are no tiles, and only tiles can be governed"
    return "no tile's title is on more than one page or dashboard"


def _checks(started: Started) -> Iterator[str]:
    survey, lines = started.survey, {}
    for table, profile in survey.tables.items():
        if table not in started.tables:
            lines[table] = "those in dbt's manifest"
            continue
        checks = [(kind, columns) for check in started.tables[table]["checks"] for kind, columns in check.items()]
        named = ", ".join(f"{kind} ({', '.join(columns)})" for kind, columns in checks)
        lines[table] = named or _none(_why_no_checks(profile))
    lines |= dict.fromkeys(survey.unread_tables, _none("it could not be read"))
    lines |= dict.fromkeys(survey.undeclarable, _none("its name is not a plain schema.table or catalog.schema.table"))
    yield from (f"Checks on {table}: {lines[table]}" for table in sorted(lines))
    if not lines:
        yield f"Checks: {_none(_why_no_tables(survey))}"


def _why_no_checks(profile: Profile) -> str:
    if is_empty(profile):
        return "it has no rows today"
    if keys := key_columns(profile):
        return f"each column that is named like a key has nulls today: {listed(keys)}"
    return f"no column is named like a key, with one of {', '.join(KEY_ENDINGS)} as its last word"


def _why_no_tables(survey: Survey) -> str:
    if not survey.dashboards:
        return _NO_DASHBOARD
    if not survey.has_warehouse:
        return _NO_WAREHOUSE
    return "no dataset that could be read names a table" if survey.unread_datasets else "no dataset names a table"

"""`profile`: what dashboards' datasets hold now. It writes nothing."""

from dashboard_monitor.cli.output import AsJson, finish, print_json, print_table, say
from dashboard_monitor.cli.workbench import DuckDB, Files, Now, ProjectOption, Variables, workbench
from dashboard_monitor.collect.profiles import Measurement, collect_profiles
from dashboard_monitor.collect.running import grouped
from dashboard_monitor.dashboards.model import default_sources
from dashboard_monitor.errors import QueryError, status_of
from dashboard_monitor.model.formats import display
from dashboard_monitor.queries.sources import Source


def profile(
    files: Files,
    duckdb: DuckDB = None,
    project: ProjectOption = None,
    now: Now = None,
    var: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Profile every dataset."""
    bench = workbench(duckdb, project, now, var)
    dashboards = {each.name: each for each in bench.read(files)}
    sources = default_sources(dashboards.values(), bench.project.settings)
    with bench.runner() as runner:
        bound = [source for source in sources.values() if isinstance(source, Source)]
        found = collect_profiles(bound, runner, bench.project.settings.profile)
    outcomes = {key: found[source] if isinstance(source, Source) else source for key, source in sources.items()}
    profiles = {
        key: [Measurement(None, status_of(outcome), None, str(outcome))] if isinstance(outcome, QueryError) else outcome
        for key, outcome in outcomes.items()
    }
    if as_json:
        print_json(
            {"dashboard": dashboard, "dataset": dataset, "scope": measurement.scope, **measurement._asdict()}
            for (dashboard, dataset), measurements in profiles.items()
            for measurement in measurements
        )
    else:
        for (dashboard, dataset), measurements in profiles.items():
            title = dashboards[dashboard].dataset_title(dataset) or dataset
            # Its name is shown too, as a rule's scope takes that.
            named = "" if title == dataset else f"name: {dataset}, "
            _print_profile(f"{dashboard} / {title}", named, measurements)
    finish(failed=any(isinstance(outcome, QueryError) for outcome in outcomes.values()))


def _print_profile(title: str, named: str, measurements: list[Measurement]) -> None:
    whole, *columns = grouped(measurements, lambda measurement: measurement.column)
    facts = named + ", ".join(f"{m.metric.replace('_', ' ')}: {m.label or display(m.value)}" for m in whole)
    if not columns:
        say(f"{title}: {facts}")
        return
    numbers = ("null_pct", "distinct_count", "min", "p50", "mean", "max")
    lines = []
    for column in columns:
        metrics = {measurement.metric: measurement for measurement in column}
        values = [metrics[name].label or display(metrics[name].value) if name in metrics else "" for name in numbers]
        commonest = metrics["top_1"].label if "top_1" in metrics else ""
        alerts = ", ".join(name.removeprefix("alert_") for name in metrics if name.startswith("alert_"))
        lines.append([column[0].column, metrics["type"].label, *values, commonest, alerts])
    headings = ["Column", "Type", "Null %", "Distinct", "Min", "Median", "Mean", "Max", "Commonest", "Alerts"]
    print_table(f"{title} ({facts})", headings, lines)

"""The last mile: whether each dashboard refreshed, on time, and shows the governed numbers."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from dashboard_monitor.collect.kpis import Reading, collect_kpis
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.dashboards.model import Dashboard, Tile
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.engines.refreshes import Refresh, RefreshLog
from dashboard_monitor.errors import EngineError, QueryError
from dashboard_monitor.ledger.holds import held_tables, in_force
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import Lineage, project_lineage
from dashboard_monitor.lineage.tables import night_sql
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import DEFAULT_CONTEXT, EntityKind, Series
from dashboard_monitor.model.values import Plain, as_number, plain
from dashboard_monitor.model.wording import counted
from dashboard_monitor.night.collection import runner_of
from dashboard_monitor.night.deadlines import sla_deadline
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.gating import Refreshes, ServiceLevel
from dashboard_monitor.project.hiding import MASK
from dashboard_monitor.project.metrics import Metric
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.placeholders import fill
from dashboard_monitor.sql.syntax import quote_text

REFRESH_RAN, REFRESH_ON_TIME, MATCHES_REFERENCE = "refresh_ran", "refresh_on_time", "matches_reference"
LAST_MILE_CHECKS = {
    REFRESH_RAN: "The dashboard refreshed after the night's publish.",
    REFRESH_ON_TIME: "It had refreshed by its SLA.",
    MATCHES_REFERENCE: "Each governed number equals its reference query.",
}


class _Answer(NamedTuple):
    check: str
    outcome: Outcome
    message: str
    sample: Sequence[dict[str, Plain]] = ()


def check_last_mile(project: Project, ledger: Ledger, night: date, now: datetime | None = None) -> list[Result]:
    """Record and return three results for each dashboard."""
    dashboards = load_dashboards(project).readable
    lineage = project_lineage(project, dashboards)
    published = in_force(ledger.select(Publication, night, night)).values()
    held = held_tables(lineage.tables, ledger, night)
    with reading(project) as warehouse:
        runner = runner_of(project, warehouse, night)
        mile = _LastMile(project, lineage, runner, night, now or datetime.now(UTC), published, held)
        answers = {each.name: [*mile.refresh(each), mile.references(each)] for each in dashboards}
    results = [
        Result(
            date=night,
            dashboard=name,
            stage=Stage.LAST_MILE,
            series=Series(EntityKind.DASHBOARD.id(name)),
            rule=answer.check,
            outcome=answer.outcome,
            message=answer.message,
            owner=project.settings.owner_of(name),
            sample=tuple(answer.sample),
        )
        for name, found in answers.items()
        for answer in found
    ]
    ledger.append_later(results)
    return results


def is_configured(project: Project, dashboard: str, check: str) -> bool:
    """Whether the project's settings still give a check anything to go on."""
    settings = project.settings
    if check == MATCHES_REFERENCE:
        return any(metric.reference for metric in project.metrics.values())
    has_sla = settings.service_levels.get(dashboard, ServiceLevel()).sla is not None
    return bool(settings.refreshes or settings.live_dashboards) and (check == REFRESH_RAN or has_sla)


@dataclass(frozen=True)
class _LastMile:
    project: Project
    lineage: Lineage
    runner: Runner
    night: date
    now: datetime
    published: Collection[Publication]
    held: Collection[str]
    _references: dict[Source, list[Row]] = field(default_factory=dict)

    def refresh(self, dashboard: Dashboard) -> Iterator[_Answer]:
        since, until = self._period(dashboard)
        try:
            found = self._refreshes(dashboard.name, since, until)
        except (QueryError, EngineError) as error:
            yield from (_Answer(check, Outcome.ERROR, str(error)) for check in (REFRESH_RAN, REFRESH_ON_TIME))
            return
        if found is None:
            unknown = "nothing says when it was refreshed; name a table or query under `refreshes`"
            yield from (_Answer(check, Outcome.NOT_EVALUATED, unknown) for check in (REFRESH_RAN, REFRESH_ON_TIME))
            return
        due = sla_deadline(self.project.settings, dashboard.name, self.night)
        first = min((each.finished_at for each in found if each.succeeded), default=None)
        if first:
            ran = Outcome.PASSED, f"refreshed at {self._clock(first)}"
        elif found:
            ran = Outcome.FAILED, f"the refresh failed at {self._clock(max(each.finished_at for each in found))}"
        elif self.now < (due or until):
            ran = Outcome.NOT_EVALUATED, f"no refresh yet, and it has until {self._clock(due or until)}"
        else:
            ran = Outcome.FAILED, f"no refresh since {self._clock(since)}"
        yield _Answer(REFRESH_RAN, *ran)
        if due is None:
            yield _Answer(REFRESH_ON_TIME, Outcome.NOT_EVALUATED, "it has no sla under `service_levels`")
        else:
            missed = Outcome.FAILED if first or self.now >= due else Outcome.NOT_EVALUATED
            outcome = Outcome.PASSED if first and first <= due else missed
            yield _Answer(REFRESH_ON_TIME, outcome, f"{ran[1]}; the SLA is {self._clock(due)}")

    def _period(self, dashboard: Dashboard) -> tuple[datetime, datetime]:
        """From the day's end to the next run. A refresh before the publish showed the old rows, and does not count."""
        settings = self.project.settings
        since = datetime.combine(self.night + timedelta(days=1), time(), settings.timezone)
        until = settings.viewed_at(self.night + timedelta(days=1))
        read = self.lineage.tables_of(dashboard.name)
        changes = [each.changed_at.replace(tzinfo=UTC) for each in self.published if each.table in read]
        return max([since, *(moment for moment in changes if moment < until)]), until

    def _refreshes(self, dashboard: str, since: datetime, until: datetime) -> list[Refresh] | None:
        warehouse, declared = self.runner.warehouse, self.project.settings.refreshes
        if declared:
            return [each for each in self._listed(declared, dashboard, since) if since <= each.finished_at <= until]
        return warehouse.refreshes(dashboard, since, until) if isinstance(warehouse, RefreshLog) else None

    def _listed(self, declared: Refreshes, dashboard: str, since: datetime) -> list[Refresh]:
        zone = self.project.settings.timezone
        source = self._source(declared.sql or f"SELECT * FROM {quote_dotted(declared.table or '')}")
        has_status = any(column.name.lower() == "succeeded" for column in self.runner.describe(source))
        moment = "CAST(refreshed_at AS TIMESTAMP)"
        sql = f"""SELECT {moment}, {"CAST(succeeded AS BOOLEAN)" if has_status else "TRUE"} FROM {source.relation}
WHERE dashboard = {quote_text(dashboard)} AND {moment} >= DATE '{since.astimezone(zone).date()}'"""
        rows = self.runner.query(source, source.statement(sql))
        return [Refresh(at.replace(tzinfo=zone), bool(succeeded)) for at, succeeded in rows]

    def _source(self, sql: str) -> Source:
        return night_sql(fill(sql, self.project.settings.variables), self.night)

    def _clock(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.project.settings.timezone):%Y-%m-%d %H:%M}"

    def references(self, dashboard: Dashboard) -> _Answer:
        metrics = self.project.metrics
        has_references = any(metric.reference for metric in metrics.values())
        pairs = [
            (tile, metrics[name])
            for tile in (dashboard.tiles(self.project.settings, self.runner.describe) if has_references else ())
            if (name := metrics.governing(dashboard.name, tile.widget.page, tile.widget.name, tile.widget.title))
            if tile.context == DEFAULT_CONTEXT and not tile.traits_asked and metrics[name].reference
        ]
        if not pairs:
            return _Answer(MATCHES_REFERENCE, Outcome.NOT_EVALUATED, "none of its tiles has a metric with a reference")
        readings = collect_kpis([tile for tile, _ in pairs], self.runner)
        names = _told_apart([tile for tile, _ in pairs])
        answers = [self._compare(tile, names[tile], readings[tile], metric) for tile, metric in pairs]
        faults = [answer for answer in answers if answer.outcome is not Outcome.PASSED]
        worst_first = (Outcome.FAILED, Outcome.ERROR, Outcome.NOT_EVALUATED)
        outcome = next((o for o in worst_first if any(f.outcome is o for f in faults)), None)
        matching = counted(len(pairs), "tile matches its reference", "tiles match their references")
        message = "; ".join(fault.message for fault in faults) or matching
        return _Answer(MATCHES_REFERENCE, outcome or Outcome.PASSED, message, [r for a in answers for r in a.sample])

    def _compare(self, tile: Tile, title: str, shown: Reading | QueryError, metric: Metric) -> _Answer:
        try:
            source = self._source(metric.reference or "")
            if held := sorted(self.lineage.read_by(tile.tables | source.tables).intersection(self.held)):
                # One side has tonight's rows and the other may not. The hold has an alert of its own.
                return _Answer(MATCHES_REFERENCE, Outcome.NOT_EVALUATED, f"{title}: {held[0]} is held")
            if isinstance(shown, QueryError):
                raise shown
            if source not in self._references:
                sql = source.statement(f"SELECT * FROM {source.relation} LIMIT 2")
                self._references[source] = self.runner.query(source, sql)
            rows = self._references[source]
            if [len(row) for row in rows] != [1]:
                raise QueryError("its reference must give one row of one column")
        except QueryError as error:
            return _Answer(MATCHES_REFERENCE, Outcome.ERROR, f"{title}: {error}")
        value, expected = plain(shown.value), plain(rows[0][0]) if shown.secret is None else MASK
        outcome = Outcome.PASSED if _agree(shown.unmasked, rows[0][0], metric) else Outcome.FAILED
        return _Answer(
            MATCHES_REFERENCE,
            outcome,
            f"{title} is {'blank' if value is None else value}, "
            f"but its reference gives {'no value' if expected is None else expected}",
            [
                {
                    "tile": tile.widget.title,
                    "page": tile.widget.page,
                    "widget": tile.widget.name,
                    "value": str(value),
                    "reference": str(expected),
                    "outcome": outcome.value,
                    "sql": source.pin(source.sql, self.runner.now),
                }
            ],
        )


def _told_apart(tiles: Sequence[Tile]) -> dict[Tile, str]:
    """Each one's title, with its page if another has that title too."""
    uses = Counter(tile.widget.title for tile in tiles)
    return {
        tile: widget.title if uses[widget.title] == 1 else f"{widget.title} on {widget.page_title or widget.page}"
        for tile, widget in ((tile, tile.widget) for tile in tiles)
    }


def _agree(value: object, expected: object, metric: Metric) -> bool:
    one, other = as_number(value), as_number(expected)
    if one is None or other is None:
        return value == expected
    # A decimal quotient is cut to six places or more, where a double's is not.
    places = [each.as_tuple().exponent for each in (value, expected) if isinstance(each, Decimal)]
    cut = max((0.5 * 10.0**place for place in places if isinstance(place, int) and place <= -6), default=0)
    return math.isclose(one, other, rel_tol=1e-12, abs_tol=cut + float(metric.tolerance.of(Decimal(other))))

"""From format 1, which had a table for each collector and each kind of finding, and replaced a rerun night."""

from dashboard_monitor.engines.store import Connection
from dashboard_monitor.ledger.migrations.format_1 import incidents, observations, results
from dashboard_monitor.ledger.migrations.format_1.tables import RETIRED, OldLedger
from dashboard_monitor.ledger.tables import Tables

RETIRED_TABLES = tuple(RETIRED)


def copy(connection: Connection) -> None:
    old, new = OldLedger(connection), Tables(connection, ())
    runs = observations.runs(old)
    new.append([*runs, *observations.placements(old)])
    for stage in observations.COPIES:
        new.append(observations.definitions(old, stage))
        observations.copy(old, stage)
    ended = {(run.date, run.stage): run.ran_at for run in sorted(runs, key=lambda run: run.ran_at)}
    flags = incidents.with_episodes(old, list(results.flags(old, ended)))
    new.append([*flags, *results.failures(old, ended), *results.checks(old), *results.last_mile(old)])
    new.append([*incidents.incidents(old, flags, runs), *incidents.acceptances(old)])

"""Which tables the gate kept at their last good data on a night."""

from datetime import date

from dashboard_monitor.gate.medallion import Medallion
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.gating import Build, Verdict


def latest_verdicts(ledger: Ledger, night: date) -> list[Verdict]:
    verdicts = sorted(ledger.select(Verdict, night, night), key=lambda verdict: verdict.checked_at)
    return list({(verdict.table, verdict.check): verdict for verdict in verdicts}.values())


def held_tables(medallion: Medallion, ledger: Ledger, night: date) -> dict[str, str]:
    """Each held table, and why."""
    builds = {build.table: build for build in sorted(ledger.select(Build, night, night), key=lambda b: b.built_at)}
    faults = {
        verdict.table: f"{verdict.check} on {verdict.table}: {verdict.message}"
        for verdict in latest_verdicts(ledger, night)
        if verdict.blocking and verdict.outcome is not Outcome.PASSED
    }
    unbuilt = {
        name: f"{name} could not be built: {build.message}" for name, build in builds.items() if not build.version
    }
    held: dict[str, str] = {}
    for name, table in medallion.items():
        own = unbuilt.get(name) or (faults.get(name) if table.is_staged else None)
        if reason := next((held.get(up) or faults[up] for up in table.upstream if up in held or up in faults), own):
            held[name] = reason
    return held

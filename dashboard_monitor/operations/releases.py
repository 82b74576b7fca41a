"""The published rows that did not pass their checks, and that someone released."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from dashboard_monitor.ledger.holds import last_gated_night, published_tables
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor.model.gate import Progress, Publication, Waiver
from dashboard_monitor.model.results import ROLLED_BACK
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import listed


class Release(NamedTuple):
    table: str
    night: date
    waivers: list[Waiver]

    @property
    def checks(self) -> list[str]:
        return sorted({f"{each.failed_check} on {each.failed_table}" for each in self.waivers})

    @property
    def message(self) -> str:
        last = max(self.waivers, key=lambda each: each.granted_at)
        return (
            f"It has rows that did not pass {listed(self.checks)}. "
            f"{last.author} released them for {self.night}: {last.reason}"
        )


def releases_in_force(ledger: Ledger) -> list[Release]:
    """One for each table. Where nothing was released, it reads no waiver."""
    published = published_tables(ledger)
    waivers = [waiver for each in published.values() for waiver in _behind(ledger, each)]
    waivers += (each for each in _carried_over(ledger) if each.table in published)
    by_table = {name: [each for each in waivers if each.table == name] for name in {each.table for each in waivers}}
    return [Release(name, max(each.date for each in own), own) for name, own in sorted(by_table.items())]


def _behind(ledger: Ledger, shown: Publication) -> list[Waiver]:
    """Those without which its rows would not have been published."""
    publish = _restored_by(ledger, shown) if shown.is_rollback else shown
    if publish is None or publish.author is None:
        return []
    night = publish.date
    # The same rows can pass after all, once the check has been put right.
    passed = {(r.table, r.version, r.rule) for r in gate_results(ledger, night) if r.outcome is Outcome.PASSED}
    granted = [
        w for w in ledger.select(Waiver, night, night, table=shown.table) if w.granted_at <= publish.published_at
    ]
    last = max((each.granted_at for each in granted), default=None)
    return [
        each
        for each in granted
        if each.granted_at == last
        and each.failed_check != ROLLED_BACK  # that was a person's objection, and no check's
        and (each.failed_table, each.failed_version, each.failed_check) not in passed
    ]


def _restored_by(ledger: Ledger, rollback: Publication) -> Publication | None:
    same = {"table": rollback.table, "version": rollback.version}
    publishes = ledger.select(Publication, None, None, progress=Progress.DONE, is_rollback=False, **same)
    return max(publishes, key=lambda each: each.published_at, default=None)


def _carried_over(ledger: Ledger) -> Iterator[Waiver]:
    """An incremental table keeps its released offenders, and the gate then lets that failure pass as a warning."""
    night = last_gated_night(ledger)
    for result in gate_results(ledger, night) if night else ():
        if result.offenders and not result.blocking:
            yield from ledger.select(
                Waiver, None, night, failed_table=result.table or "", failed_check=result.rule or ""
            )

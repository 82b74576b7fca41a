"""What a release lets through: the failures that were on record, for as long as the rows that it published stay."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.model.gate import Progress, Publication, Waiver
from dashboard_monitor.model.results import ROLLED_BACK, Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.values import Plain


class _Leave(NamedTuple):
    waiver: Waiver
    version: str | None
    """The rows that it published, or None while its release is under way."""


class Waivers:
    def __init__(self, gate: Gate, publications: Iterable[Publication]) -> None:
        self._gate = gate
        done = [each for each in publications if each.progress is Progress.DONE]
        self._leaves = [_Leave(waiver, None) for waiver in gate.waiving]
        for waiver in gate.ledger.select(Waiver, gate.night, gate.night):
            since = [each for each in done if each.table == waiver.table and each.published_at >= waiver.granted_at]
            if len({each.version for each in since}) == 1 and all(p.author and not p.is_rollback for p in since):
                self._leaves.append(_Leave(waiver, since[0].version))

    def of(self, table: str, version: str | None = None) -> list[Waiver]:
        """Those for these rows of a table. Give no `version` if they are not built yet."""
        return [
            leave.waiver
            for leave in self._leaves
            if leave.waiver.table == table and (None in (version, leave.version) or version == leave.version)
        ]

    def unwaived(self, objections: Iterable[Result], table: str, version: str | None = None) -> list[Result]:
        waivers = self.of(table, version)
        return [each for each in objections if not any(self._covers(waiver, each) for waiver in waivers)]

    def _covers(self, waiver: Waiver, failure: Result) -> bool:
        named = waiver.failed_table, waiver.failed_version, waiver.failed_check
        if (failure.table, failure.version, failure.rule) != named:
            return False
        return failure.rule == ROLLED_BACK or any(
            (seen.table, seen.version, seen.rule) == named
            and seen.found_at <= waiver.granted_at
            and _is_nothing_new(failure, seen)
            for seen in self._failures
        )

    @cached_property
    def _failures(self) -> Sequence[Result]:
        night = self._gate.night
        return [each for each in self._gate.ledger.select(Result, night, night, stage=Stage.GATE) if each.shuts_gate]


def harm_key(result: Result, row: dict[str, Plain]) -> str:
    """What tells one of the tile gate's harms from another. What a tile showed before changes with a release."""
    return repr(sorted(({"night": str(result.date)} | row | {"before": None}).items()))


def _is_nothing_new(failure: Result, seen: Result) -> bool:
    """The same rows can fail in another way, once the check, a table that it reads or a dashboard has changed."""
    if failure.outcome is not seen.outcome:
        return False
    if failure.rule == TILE_GATE and failure.sample:
        # It lists every harm.
        return {harm_key(failure, row) for row in failure.sample} <= {harm_key(seen, row) for row in seen.sample}
    if failure.offending_rows != seen.offending_rows:
        return False
    if failure.fingerprint and failure.fingerprint == seen.fingerprint:
        return True
    # After an edit or an upgrade, only a finding that was shown in full is known to be the same.
    is_shown_in_full = (seen.offending_rows or 0) <= len(seen.sample)
    return is_shown_in_full and (failure.message, failure.sample) == (seen.message, seen.sample)

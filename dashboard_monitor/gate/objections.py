"""Why staged rows may not be published. Only the ledger's evidence counts, never what an orchestrator ran."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from dashboard_monitor.gate.checks import checks_on_load
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import objection
from dashboard_monitor.gate.rolled_back import brings_back
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.model.gate import Build, HoldEvent, Progress, Publication
from dashboard_monitor.model.results import ROLLED_BACK, Result
from dashboard_monitor.model.runs import Stage


class AuditRecord:
    """What the ledger holds for a night, read once."""

    def __init__(self, gate: Gate, publications: Sequence[Publication]) -> None:
        self._gate = gate
        self._done = sorted((p for p in publications if p.progress is Progress.DONE), key=lambda p: p.published_at)
        self._builds = sorted(gate.ledger.select(Build, gate.night, gate.night), key=lambda build: build.built_at)
        results = sorted(gate.ledger.select(Result, gate.night, gate.night, stage=Stage.GATE), key=lambda v: v.found_at)
        self._results = {(v.table, v.version, v.rule, v.fingerprint): v for v in results}
        self.builds = {build.table: build for build in self._builds}

    @cached_property
    def _holds(self) -> dict[str, list[HoldEvent]]:
        return open_holds(self._gate.medallion, self._gate.ledger)

    def objections(self, name: str, together: Collection[str]) -> Iterator[Result]:
        """To publishing a table, as one of these."""
        build = self.builds.get(name)
        if build is None or build.written_to == name:
            yield objection(self._gate, name, f"{name} has not been staged for {self._gate.night}")
            return
        yield from self.failures(name, build.version)
        yield from self._rollbacks(build)
        yield from self._of_inputs(build, together)

    def failures(self, name: str, version: str | None) -> Iterator[Result]:
        for check in checks_on_load(self._gate.project, self._gate.medallion[name]):
            result = self._results.get((name, version, check.name, check.fingerprint))
            if result is None and check.blocking:
                yield objection(self._gate, name, f"{check.name} has not been run on these rows of {name}")
            elif result and result.shuts_gate:
                yield result

    def is_complete(self, name: str, version: str | None) -> bool:
        """Whether every blocking check has been run on these rows, whatever it found."""
        return all(each.rule for each in self.failures(name, version))

    def _rollbacks(self, build: Build) -> Iterator[Result]:
        history = [each for each in self._done if each.table == build.table]
        for before, after in reversed(list(pairwise(history))):
            if after.version == build.version:
                return
            if after.is_rollback and before.version == build.version:
                yield rollback_objection(self._gate, after, build.version)
                return
        if history and (last := history[-1]).is_rollback and brings_back(self._gate.warehouse, build, last):
            yield rollback_objection(self._gate, last, build.version)

    def _of_inputs(self, build: Build, together: Collection[str]) -> Iterator[Result]:
        for name, version in build.inputs.items():
            if name not in self._gate.medallion:
                continue
            if name in together:
                if name in self.builds and self.builds[name].version != version:
                    yield objection(
                        self._gate, name, f"{build.table} was not built from the rows now staged for {name}"
                    )
            elif not self._was_published(name, version):
                yield from self.failures(name, version)
                if sources := [each for each in self._builds if (each.table, each.version) == (name, version)]:
                    yield from self._of_inputs(sources[-1], together)
            if name not in together and name in self._holds:
                yield objection(self._gate, name, f"{name}, which {build.table} is built from, is held")

    def _was_published(self, name: str, version: str | None) -> bool:
        return any((each.date, each.table, each.version) == (self._gate.night, name, version) for each in self._done)


def rollback_objection(gate: Gate, rollback: Publication, version: str | None) -> Result:
    deed = (
        "rolled {} back" if rollback.progress is Progress.DONE else "began to roll {} back, and may not have finished"
    )
    reason = f"{rollback.author} {deed.format(rollback.table)}: {rollback.reason}"
    return objection(gate, rollback.table, reason, rule=ROLLED_BACK, version=version, owner=rollback.author)

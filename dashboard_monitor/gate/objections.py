"""Why staged rows may not be published. Only the ledger's evidence counts, never what an orchestrator ran."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from dashboard_monitor.gate.checks import checks_on_load
from dashboard_monitor.gate.holds import Objection, objection_from, open_holds
from dashboard_monitor.gate.state import Gate
from dashboard_monitor.ledger.records.gating import Build, HoldEvent, Progress, Publication, Verdict, Waiver
from dashboard_monitor.project.routing import Action

ROLLED_BACK = "rolled_back"


def unwaived(objections: Iterable[Objection], waivers: Iterable[Waiver], tables: Collection[str]) -> list[Objection]:
    waived = {(w.failed_table, w.failed_version, w.failed_check) for w in waivers if w.table in tables}
    return [each for each in objections if (each.table, each.version, each.check) not in waived]


class Evidence:
    """What the ledger holds for a night, read once."""

    def __init__(self, gate: Gate, publications: Sequence[Publication]) -> None:
        self._gate = gate
        self._done = sorted((p for p in publications if p.progress is Progress.DONE), key=lambda p: p.published_at)
        self._builds = sorted(gate.ledger.select(Build, gate.night, gate.night), key=lambda build: build.built_at)
        verdicts = sorted(gate.ledger.select(Verdict, gate.night, gate.night), key=lambda v: v.checked_at)
        self._verdicts = {(v.table, v.version, v.check, v.definition): v for v in verdicts}
        self.builds = {build.table: build for build in self._builds}

    @cached_property
    def _holds(self) -> dict[str, list[HoldEvent]]:
        return open_holds(self._gate.medallion, self._gate.ledger)

    def objections(self, names: Collection[str]) -> Iterator[Objection]:
        """To publishing these tables together."""
        for name in names:
            build = self.builds.get(name)
            if build is None or build.written_to == name:
                yield Objection(name, f"{name} has not been staged for {self._gate.night}")
                continue
            yield from self.failures(name, build.version)
            yield from self._rollbacks(build)
            yield from self._of_inputs(build, names)

    def failures(self, name: str, version: str | None) -> Iterator[Objection]:
        for check in checks_on_load(self._gate.project, self._gate.medallion[name]):
            verdict = self._verdicts.get((name, version, check.name, check.fingerprint))
            if verdict is None and check.blocking:
                yield Objection(name, f"{check.name} has not been run on these rows of {name}")
            elif verdict and verdict.shuts_gate:
                yield objection_from(verdict)

    def _rollbacks(self, build: Build) -> Iterator[Objection]:
        history = [each for each in self._done if each.table == build.table]
        for before, after in reversed(list(pairwise(history))):
            if after.version == build.version:
                return
            if after.is_rollback and before.version == build.version:
                yield rollback_objection(after, build.version)
                return

    def _of_inputs(self, build: Build, together: Collection[str]) -> Iterator[Objection]:
        for name, version in json.loads(build.inputs).items():
            if name not in self._gate.medallion:
                continue
            if name in together:
                if name in self.builds and self.builds[name].version != version:
                    yield Objection(name, f"{build.table} was not built from the rows now staged for {name}")
            elif not self._was_published(name, version):
                yield from self.failures(name, version)
                if sources := [each for each in self._builds if (each.table, each.version) == (name, version)]:
                    yield from self._of_inputs(sources[-1], together)
            if name not in together and name in self._holds:
                yield Objection(name, f"{name}, which {build.table} is built from, is held")

    def _was_published(self, name: str, version: str | None) -> bool:
        return any((each.date, each.table, each.version) == (self._gate.night, name, version) for each in self._done)


def rollback_objection(rollback: Publication, version: str | None) -> Objection:
    reason = f"{rollback.author} rolled {rollback.table} back: {rollback.reason}"
    return Objection(rollback.table, reason, ROLLED_BACK, version, owner=rollback.author, action=Action.CONTINUE)

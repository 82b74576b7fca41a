"""Exposing staged rows, and taking them back."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from dashboard_monitor.errors import HeldError, InputError, QueryError
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import hold, is_on_record, lift, objection
from dashboard_monitor.gate.objections import AuditRecord, rollback_objection
from dashboard_monitor.gate.order import held_with
from dashboard_monitor.gate.read_ahead import read_afresh
from dashboard_monitor.gate.swapping import settle, swap
from dashboard_monitor.gate.tile_gate import judge_tiles
from dashboard_monitor.gate.waivers import Waivers
from dashboard_monitor.ledger.holds import in_force
from dashboard_monitor.model.gate import Build, Progress, Publication
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import Result
from dashboard_monitor.sql.names import quote_dotted

_Versions = Mapping[str, str | None]
"""Of the tables and their copies, as they are now."""


class RefusedError(HeldError):
    def __init__(self, names: Sequence[str], objections: Sequence[Result], tiles: Sequence[Result]) -> None:
        reasons = "; ".join(dict.fromkeys(each.headline for each in objections))
        super().__init__(f"{' and '.join(names)} {'is' if len(names) == 1 else 'are'} held: {reasons}")
        self.tiles = tiles


def publish(gate: Gate, names: Sequence[str]) -> tuple[list[Publication], list[Result]]:
    """Expose these tables' staged rows together, if exactly those rows, their sources and their tiles have passed.

    Returns the tile gate's results too. It runs in here, where no selection of steps can leave it out.
    """
    read_afresh(gate.ledger, gate.night)
    gate.refuse_the_past(names)
    publications = settle(gate, names)
    record, waivers = AuditRecord(gate, publications), Waivers(gate, publications)
    versions = {name: build.version for name, build in record.builds.items()}
    objections = [
        each for name in names for each in waivers.unwaived(record.objections(name, names), name, versions.get(name))
    ]
    tiles: list[Result] = []
    if not objections:
        builds = [record.builds[name] for name in names]
        tiles = judge_tiles(gate, builds)
        gate.ledger.append_later(tiles)
        last = in_force(publications)
        copies = [*(build.written_to for build in builds), *(last[name].copy for name in names if name in last)]
        now = gate.versions.of_each([*names, *copies])
        objections = [
            each
            for build in builds
            for each in waivers.unwaived(
                (tile for tile in tiles if tile.shuts_gate and tile.table == build.table), build.table, build.version
            )
        ]
        objections += [each for build in builds for each in _changes_since(gate, build, now)]
    if not objections:
        try:
            return _expose(gate, builds, now, last, waivers), tiles
        except QueryError as error:
            objections = [objection(gate, names[0], f"the publish failed: {error}")]
    stopped = dict.fromkeys(each for name in names for each in (name, *held_with(gate.medallion, name)))
    if tiles or not is_on_record(gate, stopped, objections):
        hold(gate, stopped, objections)
    raise RefusedError(names, objections, tiles)


def _changes_since(gate: Gate, build: Build, versions: _Versions) -> Iterator[Result]:
    if versions[build.written_to] != build.version:
        yield objection(gate, build.table, f"the staged rows of {build.table} changed after they were built")
    if build.base and versions[build.table] not in (build.base, build.version):
        why = "changed after some of its rows were staged to be kept, so the night needs a `replay`"
        yield objection(gate, build.table, f"{build.table} {why}")


def _expose(
    gate: Gate, builds: list[Build], versions: _Versions, last: dict[str, Publication], waivers: Waivers
) -> list[Publication]:
    now, begun = utc_now(), []
    for build in builds:
        each = _publication(gate, build, versions, last.get(build.table), now)
        waiver = max(waivers.of(build.table, build.version), key=lambda each: each.granted_at, default=None)
        begun.append(replace(each, author=waiver.author, reason=waiver.reason) if waiver else each)
    windows = {build.table: build.window for build in builds if build.window and _has_same_columns(gate, build)}
    gate.ledger.append(gate.waiving)
    done = swap(gate, begun, windows)
    signed = next(((each.author, each.reason) for each in done if each.author), gate.signature or ())
    names = [build.table for build in builds]
    lift(gate, names, *filter(None, signed))
    with suppress(QueryError):  # the next publish tries again
        gate.drop_copies(names, keep=[copy for each in done for copy in (each.copy, each.previous_copy)])
    return done


def _has_same_columns(gate: Gate, build: Build) -> bool:
    live, staged = gate.warehouse.describe_each(
        [f"SELECT * FROM {quote_dotted(t)}" for t in (build.table, build.written_to)]
    )
    return live == staged


def _publication(gate: Gate, build: Build, versions: _Versions, last: Publication | None, now: datetime) -> Publication:
    live = versions[build.table]
    fresh = Publication(
        date=gate.night,
        table=build.table,
        progress=Progress.BEGUN,
        version=build.version,
        copy=build.written_to,
        changed_at=now,
        quarantined=build.quarantined,
        published_at=now,
    )
    if live is None:
        return fresh
    if last and last.version == live == build.version:
        # Publishing the same rows again must not cost the way back.
        previous = (None, None) if last.is_rollback else (last.previous_version, last.previous_copy)
        return replace(fresh, previous_version=previous[0], previous_copy=previous[1], changed_at=last.changed_at)
    if last and last.version == versions[last.copy]:  # whatever others have written since was never checked
        return replace(fresh, previous_version=last.version, previous_copy=last.copy)
    saved = gate.new_copy(build.table)
    gate.warehouse.clone_table(build.table, saved)
    gate.versions.copied({saved: live}, {saved: build.table})
    return replace(fresh, previous_version=live, previous_copy=saved)


def rollback(gate: Gate, name: str, author: str, reason: str) -> list[Publication]:
    """Undo the latest publish that changed a table or those that go with it. They are held until other rows pass."""
    published = in_force(settle(gate, gate.medallion))
    if name not in published:
        raise InputError(f"the gate has never published {name}, so there is nothing to roll back")
    group = [each for each in published.values() if each.published_at == published[name].published_at]
    changed = [each for each in group if each.changed_at == max(other.changed_at for other in group)]
    now, begun = utc_now(), []
    for each in changed:
        if each.is_rollback or not (each.previous_copy and each.previous_version):
            raise InputError(f"no earlier publish of {each.table} is kept: a rollback goes back by one")
        if not gate.versions.has(each.previous_copy, each.previous_version):
            raise InputError(f"{each.previous_copy}, the previous publish of {each.table}, was changed or dropped")
        begun.append(
            Publication(
                date=each.date,
                table=each.table,
                progress=Progress.BEGUN,
                version=each.previous_version,
                copy=each.previous_copy,
                previous_version=each.version,
                previous_copy=each.copy,
                changed_at=now,
                is_rollback=True,
                author=author,
                reason=reason,
                published_at=now,
            )
        )
    gate.versions.remember([each.table for each in begun])
    # Held first, so that a kill cannot leave them rolled back with nothing to show for it.
    _hold_back(gate, begun)
    done = swap(gate, begun, {})
    _hold_back(gate, done)
    return done


def _hold_back(gate: Gate, rollbacks: Sequence[Publication]) -> None:
    for each in rollbacks:
        hold(replace(gate, night=each.date), [each.table], [rollback_objection(gate, each, each.previous_version)])

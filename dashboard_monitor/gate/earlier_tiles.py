"""Applying blocking rules again, for each earlier night that a publish would show for the first time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.last_shown import last_shown, nights_held
from dashboard_monitor.gate.standing_holds import Hold
from dashboard_monitor.gate.uncompared import name_of
from dashboard_monitor.gate.unseen_nights import Findings, in_words, nights_to_judge
from dashboard_monitor.model.gate import Build
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import View
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.night.comparisons import Comparison
from dashboard_monitor.night.earlier_nights import EarlierNight, EarlierNights
from dashboard_monitor.night.preview import Preview


@dataclass
class TileFindings(Findings[Result]):
    comparisons: list[Comparison] = field(default_factory=list)
    totals: dict[date, dict[View, Observation]] = field(default_factory=dict)


def judge_earlier_tiles(
    gate: Gate, builds: Sequence[Build], tonight: Preview | None, holds: Mapping[str, Sequence[Hold]]
) -> dict[str, TileFindings]:
    """By table, with each flag dated by the night at fault. After a night that was published, it sends no statement."""
    found = {build.table: TileFindings() for build in builds}
    if tonight is None:
        return found
    at_fault = {name: {each.breach.night for each in own} - {gate.night} for name, own in holds.items()}
    # A night that was published may have been held since, on a rerun with other rows.
    shown = {b.table: min([_last_shown(gate, b), *(night - DAY for night in at_fault[b.table])]) for b in builds}
    # Tables that go together have nearly always missed the same nights, and then share the work.
    for last in sorted({night for night in shown.values() if night + DAY < gate.night}):
        earlier, names = EarlierNights(tonight, gate.warehouse, last), [name for name in found if shown[name] == last]
        if not any(_reading(gate, list(earlier.guarded.values()), name) for name in names):
            continue
        nights, were_held = set(dates(last + DAY, gate.night - DAY)), nights_held(gate, names)
        were_held.update(*(at_fault[name] for name in names))
        chosen = nights_to_judge(nights, were_held)
        looked_at = [earlier.judge(night) for night in chosen]
        for name in names:
            found[name] = _of_table(gate, name, looked_at, nights.difference(chosen), were_held, at_fault[name])
    return found


def _last_shown(gate: Gate, build: Build) -> date:
    """A night that an owner released is not judged again, and nor is one whose slices are still in quarantine."""
    builds = [build, *gate.builds(gate.ancestors([build.table])).values()]
    still_out = tuple(labels for each in builds for labels in each.quarantined)
    return last_shown(gate, build.table, lambda published: bool(published.author), still_out)


def _reading(gate: Gate, totals: Sequence[Observation], name: str) -> list[Observation]:
    return [each for each in totals if name in gate.lineage.read_by(each.definition.tables)]


def _of_table(
    gate: Gate, name: str, looked_at: Sequence[EarlierNight], left_out: set[date], held: set[date], at_fault: set[date]
) -> TileFindings:
    found = TileFindings(
        faults=[flag for each in looked_at for flag in each.flags],
        judged=[each.night for each in looked_at if _reading(gate, each.judged, name)],
        comparisons=[comparison for each in looked_at for comparison in each.comparisons],
        totals={each.night: each.totals for each in looked_at},
    )
    unjudged = [(each.night, total) for each in looked_at for total in _reading(gate, each.unjudged, name)]
    if nights := {night for night, _ in unjudged}:
        places = listed(list(dict.fromkeys(name_of(total) for _, total in unjudged)))
        was_held = not nights.isdisjoint(at_fault | nights_held(gate, [name], failed_check=TILE_GATE))
        found.not_judged(nights, f"{places} could not be recomputed for {in_words(nights)}", was_held=was_held)
    # A table that has already let go of the oldest night that was looked at has none of the older ones.
    oldest = looked_at[0]
    is_kept = bool(_reading(gate, [*oldest.judged, *(each.total for each in oldest.comparisons)], name))
    found.left_out(left_out, was_held=is_kept and not held.isdisjoint(left_out))
    return found

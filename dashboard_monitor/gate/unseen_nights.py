"""The earlier nights that a publish would show for the first time, and what blocking rules make of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.last_shown import MOST_NIGHTS, in_words, last_shown, nights_held
from dashboard_monitor.model.gate import Build
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.night.earlier_nights import EarlierNight, EarlierNights
from dashboard_monitor.night.preview import Preview
from dashboard_monitor.night.rule_holds import dataset_label


@dataclass
class UnseenNights:
    """Of one table."""

    flags: list[Result] = field(default_factory=list)
    """Each has the date of the night that is at fault."""
    judged: list[date] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What was not judged. It holds nothing, and has not passed."""
    refusal: str | None = None
    """Why only a release can publish it."""


def judge_unseen_nights(gate: Gate, builds: Sequence[Build], tonight: Preview | None) -> dict[str, UnseenNights]:
    """By table. After a night that was published, it sends no statement."""
    found = {build.table: UnseenNights() for build in builds}
    if tonight is None:
        return found
    shown = {build.table: _last_shown(gate, build) for build in builds}
    # Tables that go together have nearly always missed the same nights, and then share the work.
    for last in sorted({night for night in shown.values() if night + DAY < gate.night}):
        earlier, names = EarlierNights(tonight, gate.warehouse, last), [name for name in found if shown[name] == last]
        if not any(_reading(gate, list(earlier.guarded.values()), name) for name in names):
            continue
        were_held = nights_held(gate, names)
        nights = sorted(dates(last + DAY, gate.night - DAY), key=lambda each: (each in were_held, each), reverse=True)
        looked_at = [earlier.judge(night) for night in sorted(nights[:MOST_NIGHTS])]
        for name in names:
            found[name] = _of_table(gate, name, looked_at, sorted(nights[MOST_NIGHTS:]), were_held)
    return found


def _last_shown(gate: Gate, build: Build) -> date:
    """A night that an owner released is not judged again, and nor is one whose slices are still in quarantine."""
    builds = [build, *gate.builds(gate.ancestors([build.table])).values()]
    still_out = tuple(labels for each in builds for labels in each.quarantined)
    return last_shown(gate, build.table, lambda published: bool(published.author), still_out)


def _reading(gate: Gate, totals: Sequence[Observation], name: str) -> list[Observation]:
    return [each for each in totals if name in gate.lineage.read_by(each.definition.tables)]


def _of_table(
    gate: Gate, name: str, looked_at: Sequence[EarlierNight], left_out: Sequence[date], held: set[date]
) -> UnseenNights:
    found = UnseenNights(
        flags=[flag for each in looked_at for flag in each.flags],
        judged=[each.night for each in looked_at if _reading(gate, each.judged, name)],
    )
    unjudged = [(each.night, total) for each in looked_at for total in _reading(gate, each.unjudged, name)]
    if unjudged:
        places = listed(list(dict.fromkeys(_name(total) for _, total in unjudged)))
        why = f"{places} could not be recomputed for {in_words([night for night, _ in unjudged])}"
        if nights_held(gate, [name], failed_check=TILE_GATE).isdisjoint(night for night, _ in unjudged):
            found.doubts.append(why)
        else:
            found.refusal = f"{why}. The tile gate held the table then, so it needs a `release`"
    if left_out:
        why = f"{in_words(left_out)} went unjudged, as the gate goes back over at most {MOST_NIGHTS} nights"
        # A table that has already let go of the oldest night that was looked at has none of the older ones.
        if looked_at[0].night in found.judged and not held.isdisjoint(left_out):
            found.refusal = f"{why}. The table was held then, so it needs a `release`"
        else:
            found.doubts.append(why)
    return found


def _name(total: Observation) -> str:
    return f"{total.title if total.widget else dataset_label(total.definition.dataset).lower()} on {total.dashboard}"

"""The earlier nights that a publish would show for the first time, and what blocking rules make of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.ledger.holds import in_force, night_of_rows, recent_publications
from dashboard_monitor.model.gate import Build, HoldChange, HoldEvent, Progress, Publication
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.wording import counted, listed
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.night.earlier_nights import EarlierNight, EarlierNights
from dashboard_monitor.night.preview import Preview
from dashboard_monitor.night.rule_holds import dataset_label

MOST_NIGHTS = 14
"""Each costs as many statements as tonight's blocking rules do, on every retry."""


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
    published = in_force(recent_publications(gate.ledger, gate.night))
    shown = {build.table: _last_shown(gate, build, published.get(build.table)) for build in builds}
    # Tables that go together have nearly always missed the same nights, and then share the work.
    for last in sorted({night for night in shown.values() if night + DAY < gate.night}):
        earlier, names = EarlierNights(tonight, gate.warehouse, last), [name for name in found if shown[name] == last]
        if not any(_reading(gate, list(earlier.guarded.values()), name) for name in names):
            continue
        were_held = _nights_held(gate, names)
        nights = sorted(dates(last + DAY, gate.night - DAY), key=lambda each: (each in were_held, each), reverse=True)
        looked_at = [earlier.judge(night) for night in sorted(nights[:MOST_NIGHTS])]
        for name in names:
            found[name] = _of_table(gate, name, looked_at, sorted(nights[MOST_NIGHTS:]), were_held)
    return found


def _last_shown(gate: Gate, build: Build, published: Publication | None) -> date:
    """The last night that viewers have all of. A first publish answers only for the nights that it was held."""
    night = night_of_rows(gate.ledger, published) if published else None
    if published and night and _frees_slices(build, published):
        done = gate.ledger.select(Publication, None, night, table=build.table, progress=Progress.DONE)
        whole = (each for each in done if not each.is_rollback and not _frees_slices(build, each))
        night = max((each.date for each in whole), default=min(each.date for each in done) - DAY)
    return night or min(_nights_held(gate, [build.table]), default=gate.night) - DAY


def _nights_held(gate: Gate, names: Sequence[str], **where: str) -> set[date]:
    stops = gate.ledger.select(HoldEvent, None, gate.night, table=names, change=HoldChange.HELD, **where)
    return {each.date for each in stops}


def _frees_slices(build: Build, published: Publication) -> bool:
    """Whether it brings rows that a quarantine kept out. A night that an owner released is not judged again."""
    return not published.author and any(each not in build.quarantined for each in published.quarantined)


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
        if _nights_held(gate, [name], failed_check=TILE_GATE).isdisjoint(night for night, _ in unjudged):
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


def in_words(nights: Sequence[date]) -> str:
    first, last = min(nights), max(nights)
    return f"the night of {first}" if first == last else f"{counted(len(set(nights)), 'night')} from {first} to {last}"

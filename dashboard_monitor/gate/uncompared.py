"""What the tile gate does where a blocking threshold or band had nothing to compare with."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.unseen_nights import in_words
from dashboard_monitor.model.gate import Progress, Publication
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.comparisons import Comparison
from dashboard_monitor.night.earlier_nights import shows_all_time
from dashboard_monitor.night.rule_holds import breaks, dataset_label


class Uncompared(NamedTuple):
    doubts: list[str]
    """They hold nothing, and have not passed."""
    refusals: list[str]
    """Why only a release can publish the table."""


class _Hold(NamedTuple):
    night: date
    place: tuple[str, str]
    """The dashboard, and the tile as the gate named it."""
    why: str


def uncompared(gate: Gate, table: str, comparisons: Sequence[Comparison]) -> Uncompared:
    """`comparisons` are of tonight and of the earlier nights that were judged."""
    own = [each for each in comparisons if table in gate.lineage.read_by(each.total.definition.tables)]
    rules = sorted({each.rule for each in own if not each.has_baseline})
    found, holds = Uncompared([], []), list(_standing_holds(gate, table)) if rules else []
    for rule in rules:
        under = [each for each in own if each.rule == rule]
        lacking = [each.total for each in under if not each.has_baseline]
        said = f"the rule {rule} had nothing to compare {listed(list(dict.fromkeys(map(name_of, lacking))))} with"
        nights = {each.date for each in lacking}
        found.doubts.append(said if nights == {gate.night} else f"{said} for {in_words(nights)}")
        if held := {each.night for each in holds if each.why.startswith(breaks(rule)) and _is_hidden(each, under)}:
            found.refusals.append(f"{said}. It held {in_words(held)}, so the table needs a `release`")
    return found


def name_of(total: Observation) -> str:
    return f"{total.title if total.widget else dataset_label(total.definition.dataset).lower()} on {total.dashboard}"


def _is_hidden(hold: _Hold, comparisons: Sequence[Comparison]) -> bool:
    """The tile that was held answers for the night. If it is gone, any other may have taken its place."""
    of_the_night = [each for each in comparisons if _takes_in(each.total, hold.night)]
    same = [each for each in of_the_night if _place(each.total) == hold.place]
    return any(not (each.has_baseline or each.is_suppressed) for each in same or of_the_night)


def _takes_in(total: Observation, night: date) -> bool:
    """A later night's window may hold that night's rows too."""
    first_day = date.min if shows_all_time(total) else total.period.first_day
    return total.date == night or (not total.grain and (first_day or date.max) <= night < total.date)


def _place(total: Observation) -> tuple[str, str]:
    name = total.series.context.label(total.title) if total.widget else total.title
    return total.dashboard, name or dataset_label(total.definition.dataset)


def _standing_holds(gate: Gate, table: str) -> Iterator[_Hold]:
    """What the tile gate found since the publish that viewers see, which settled all that came before it."""
    done = gate.ledger.select(Publication, None, gate.night, table=table, progress=Progress.DONE)
    in_order = sorted(done, key=lambda each: each.published_at, reverse=True)
    shown = next((each for each in in_order if each.version == in_order[0].version and not each.is_rollback), None)
    where = {"stage": Stage.GATE, "table": table, "rule": TILE_GATE, "outcome": Outcome.FAILED}
    for result in gate.ledger.select(Result, shown.date if shown else None, gate.night, **where):
        for row in result.sample if shown is None or result.found_at > shown.published_at else ():
            night = date.fromisoformat(str(row.get("night") or result.date))
            yield _Hold(night, (str(row["dashboard"]), str(row["tile"])), str(row["why"]))

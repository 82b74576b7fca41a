"""Running a check that reads the clock again, for each earlier night that a publish would show for the first time."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial

from dashboard_monitor.gate.checks import Check, TableUnderCheck
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.last_shown import last_shown
from dashboard_monitor.gate.setting_back import Look, Run, SetBack, judges_other_rows_each_night
from dashboard_monitor.gate.unseen_nights import MOST_NIGHTS, Findings, in_words, nights_to_judge
from dashboard_monitor.lineage.paths import reachable
from dashboard_monitor.model.gate import HoldEvent, Publication, Waiver
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.project.tables import Layer

_MOST_TOLD = 3
_MAY_BE_THE_CLOCK = "it fails other earlier nights too, so if these rows are right, the table needs a `release`"


def judge_earlier_nights(table: TableUnderCheck, check: Check, run: Run) -> Findings[Look]:
    """After a night that was published whole, it sends no statement."""
    gate, found = table.gate, Findings[Look]()
    if not check.blocking or check.is_daily or check.awaits_input or not judges_other_rows_each_night(gate, check):
        return found
    shown = (last_shown(gate, name, _releases(gate, check)) for name in _published_through(table))
    last = min(shown, default=gate.night)
    if not (nights := dates(last + DAY, gate.night - DAY)):
        return found
    published = dates(last - MOST_NIGHTS * DAY, last)
    refused, passed = _on_record(gate, check, published[0])
    surveyed = {*refused.keys() & nights, *nights[-MOST_NIGHTS:]}
    set_back = SetBack(table, check, run, max(published - refused.keys(), default=last), sorted(surveyed))
    survey = set_back.survey
    needless = survey.seen_tonight | survey.dropped
    chosen = nights_to_judge(surveyed - needless, refused)
    judgements = {night: set_back.judge(night, refused.get(night)) for night in chosen}
    found.faults = [each.fault for each in judgements.values() if each.fault]
    found.judged = [night for night, each in judgements.items() if each.outcome is Outcome.PASSED]
    if any(each.may_be_the_clock for each in judgements.values()):
        found.notes.append(_MAY_BE_THE_CLOCK)
    if empty := (survey.empty & surveyed) - passed:
        found.notes.append(f"the table has no rows for {in_words(empty)}")
    unjudged = {night for night, each in judgements.items() if each.outcome is Outcome.NOT_EVALUATED} - passed
    blind = {night: why for night in sorted(unjudged) if (why := judgements[night].blindness)}
    if blind:
        why = f"{blind[min(blind)]} {in_words(blind)}"
        found.not_judged(blind, why, was_held=not blind.keys().isdisjoint(refused))
    if unjudged := unjudged - blind.keys() - survey.empty:
        found.not_judged(unjudged, f"it could not judge {in_words(unjudged)}", was_held=False)
    left_out = set(nights).difference(chosen, needless, passed)
    found.left_out(left_out, was_held=not left_out.isdisjoint(refused))
    return found


def with_earlier_nights(tonight: Result, earlier: Findings[Look]) -> Result:
    """The check's one result. It has a `since` if only earlier nights are at fault, or if some are in doubt."""
    # A check that is broken gives the same error for every night.
    faults = [each.result for each in earlier.faults if not _is_same_error(each.result, tonight)]
    if not (faults or earlier.refusal):
        if tonight.tripped:
            return tonight
        also = [f"it also judged {in_words(earlier.judged)}"] if earlier.judged else []
        message = "; ".join([tonight.message, *also, *earlier.notes, *earlier.doubts])
        outcome = Outcome.NOT_EVALUATED if earlier.doubts else tonight.outcome
        return replace(tonight, outcome=outcome, message=message, since=min(earlier.in_doubt, default=None))
    told = [f"for the night of {each.date}, {each.message}" for each in faults[:_MOST_TOLD]]
    told += [f"and so on for {in_words(each.date for each in faults[_MOST_TOLD:])}"] if faults[_MOST_TOLD:] else []
    told += [*earlier.notes, *filter(None, [earlier.refusal])]
    if tonight.shuts_gate:
        faults, told = [tonight, *faults], [tonight.message, *told]
    first = faults[0] if faults else tonight
    counts = [each.offending_rows for each in faults if each.offending_rows is not None]
    return replace(
        tonight,
        outcome=Outcome.ERROR if earlier.refusal else first.outcome,
        blocking=True,
        learning=False,
        message="; ".join(told),
        since=None if tonight.shuts_gate else first.date,
        offending_rows=sum(counts) if counts else None,
        threshold=first.threshold,
        sample=first.sample,
        sql=first.sql,
    )


def _is_same_error(one: Result, other: Result) -> bool:
    return one.outcome is other.outcome is Outcome.ERROR and one.message == other.message


def _published_through(table: TableUnderCheck) -> set[str]:
    """The first tables on each way to viewers at which the gate can stop these rows."""
    gate, tables = table.gate, table.gate.medallion
    gated = {n for n, each in tables.items() if each.is_staged or each.layer is Layer.GOLD or n in table.copies}
    readers = {n: [each.name for each in tables.values() if n in each.upstream] for n in tables.keys() - gated}
    # Only a publish tells where another tool's table comes from, unless the project declares it.
    held = {each.table for each in gate.ledger.select(HoldEvent, failed_table=table.name)} & gated
    undeclared = {n for n in held if not tables[n].is_built and table.name not in gate.lineage.behind([n])}
    return reachable(readers, table.name) & gated | (set() if table.name in gated else undeclared)


def _releases(gate: Gate, check: Check) -> Callable[[Publication], bool]:
    """A release of something else does not answer for the rows that this check keeps in quarantine."""
    waivers = partial(gate.ledger.select, Waiver, failed_table=check.table.name, failed_check=check.name)
    return lambda published: bool(published.author and waivers(published.date, published.date, table=published.table))


def _on_record(gate: Gate, check: Check, since: date) -> tuple[dict[date, Result], set[date]]:
    """What it refused on each earlier night, and the nights whose own rows it passed."""
    table = check.table.name
    results = gate.ledger.select(Result, since, gate.night - DAY, stage=Stage.GATE, table=table, rule=check.name)
    judged = (each for each in results if each.outcome is not Outcome.NOT_EVALUATED)
    last = {each.date: each for each in sorted(judged, key=lambda each: each.found_at)}
    refused = {night: each for night, each in last.items() if each.blocking and each.tripped and not each.since}
    return refused, {night for night, each in last.items() if each.since or not each.tripped}

"""Whether a night that a rule held has been judged again as strictly.

It is judged by whatever widgets there are tonight, and one of other days or of another measure may pass rows that
are still wrong. So each hold needs a widget that answers for it, or a person's decision.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property

from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.standing_holds import Hold
from dashboard_monitor.gate.uncompared import name_of, reads
from dashboard_monitor.gate.unseen_nights import in_words
from dashboard_monitor.ledger.nights import NO_DIMENSIONS
from dashboard_monitor.ledger.versions import latest_versions
from dashboard_monitor.model.decisions import SuppressionVersion
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import Grain, Period
from dashboard_monitor.model.results import Breach, Subject
from dashboard_monitor.model.series import View
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.comparisons import Comparison, needs_a_baseline
from dashboard_monitor.night.earlier_nights import is_all_time, shows_all_time
from dashboard_monitor.night.history import rulebook_of, rules_in_force
from dashboard_monitor.night.rule_holds import dataset_label
from dashboard_monitor.project.rules import FlagType, Rule

Totals = Mapping[date, Mapping[View, Observation]]
"""Of each widget and dataset, on tonight and on the earlier nights that were looked at."""


def refusals(
    gate: Gate, table: str, holds: Sequence[Hold], totals: Totals, comparisons: Sequence[Comparison]
) -> Iterator[str]:
    """Why only a release can publish the table. `comparisons` are of tonight and of the earlier nights judged."""
    own = [each for each in comparisons if reads(gate, each.total, table)]
    review, held = _Review(gate, table, holds, totals, own), defaultdict[tuple[str, str, str], set[date]](set)
    for hold in holds:
        if why := review.why_it_stands(hold):
            held[hold.breach.rule, _name(hold.breach.subject), why].add(hold.breach.night)
    for (rule, name, why), nights in sorted(held.items()):
        yield f"the rule {rule} held {in_words(nights)} for {name}, {why}. The table needs a `release`"


@dataclass
class _Review:
    """Whether anything answers for each hold. What it finds there is told by the flags, and not here."""

    gate: Gate
    table: str
    holds: Sequence[Hold]
    totals: Totals
    comparisons: Sequence[Comparison]

    def why_it_stands(self, hold: Hold) -> str | None:
        breach, rule = hold.breach, hold.rule
        tonight = list(self.totals.get(self.gate.night, {}).values())
        itself = next((each for each in tonight if _is_the_same(breach.subject, each)), None)
        alike = [each for each in tonight if self._shows_its_days(breach, each) and self._is_of_the_table(rule, each)]
        if self._was_waved_through(hold, itself, alike):
            return None
        heirs = [each for each in alike if each is itself or self._stands_in(hold, each)]
        if not heirs and itself and self._is_of_the_table(rule, itself) and self._was_put_back(hold, itself):
            heirs = [itself]
        if not heirs:
            if itself is None:
                return "which has gone, and no widget of the same measure and days has taken its place"
            return "which no longer shows the same days of this table"
        heirs = [each for each in heirs if rule in self._rulebook.applying_to(self._subject(breach, rule, each))]
        if not heirs:
            return "which the rule no longer covers"
        if any(self._was_compared(breach, rule, each) for each in heirs):
            return None
        return f"and now has nothing to compare {listed([name_of(each) for each in heirs])} with"

    def _was_waved_through(self, hold: Hold, itself: Observation | None, alike: Sequence[Observation]) -> bool:
        """By an exception, a narrower scope or a suppression. Editing a dashboard is no decision about a rule."""
        breach, rule, rulebook = hold.breach, hold.rule, self._rulebook
        then = self._subject(breach, rule)
        now = self._subject(breach, rule, itself) if itself and itself in alike else None
        # The widget must still be there, as a scope may also have been changed to follow its successor.
        if now and not (_is_in_scope(rule, then) or _is_in_scope(rule, now)):
            return True
        for subject in filter(None, [then, now]):
            is_excepted = _is_in_scope(rule, subject) and rule not in rulebook.applying_to(subject)
            if is_excepted or _is_suppressed(rulebook, breach, subject):
                return True
        # One that was there before the hold, on another widget, was written for something else.
        newer = [each for each in rulebook.suppressions if self._suppressed_at[each.name] > hold.found_at]
        since = replace(rulebook, suppressions=newer)
        return any(_is_suppressed(since, breach, self._subject(breach, rule, each)) for each in alike)

    def _shows_its_days(self, breach: Breach, total: Observation) -> bool:
        if breach.period is None:  # format 1 did not record them
            return _is_the_same(breach.subject, total)
        if total.series.context != breach.subject.series.context:
            return False
        if breach.fingerprint and breach.fingerprint == total.definition.fingerprint:
            return True
        if is_all_time(breach.period, breach.grain):
            return shows_all_time(total)
        period = self._period_on(breach.night, total)
        return _judged(period, total.grain, breach.night) == _judged(breach.period, breach.grain, breach.night)

    def _stands_in(self, hold: Hold, total: Observation) -> bool:
        """One that was there on the night and passed those rows has shown that it cannot see the fault."""
        breach, anatomy = hold.breach, total.definition.anatomy
        if not (anatomy and anatomy.formula == breach.formula):
            return False
        twins = (e.breach for e in self.holds if (e.breach.rule, e.breach.night) == (breach.rule, breach.night))
        if breach.fingerprint == total.definition.fingerprint or any(_is_the_same(e.subject, total) for e in twins):
            return True
        placements = self.gate.ledger.select(Placement, entity=total.series.entity)
        return all(each.recorded_at > hold.found_at for each in placements)

    def _was_put_back(self, hold: Hold, total: Observation) -> bool:
        """A widget that broke the rule while it was widened is as it was before. A wider one could absorb the fault."""
        breach, night = hold.breach, hold.last_published
        if not (night and breach.period):
            return False
        held, _ = _judged(breach.period, breach.grain, breach.night)
        now, _ = _judged(self._period_on(breach.night, total), total.grain, breach.night)
        if total.grain not in (None, Grain.DAY) or (now.first_day or date.min) <= (held.first_day or date.min):
            return False
        seen = self.gate.ledger.select(Observation, night, night, entity=total.series.entity, dimensions=NO_DIMENSIONS)
        before = [each for each in seen if each.series == total.series and each.seen_at < hold.found_at]
        return bool(before) and _computation(max(before, key=lambda each: each.seen_at)) == _computation(total)

    def _period_on(self, night: date, total: Observation) -> Period:
        """Two windows may agree tonight and differ on that night, as one day and the week so far do on a Monday."""
        if then := self.totals.get(night, {}).get(total.series.view):
            return then.period
        first_day, last_day = (day and day - (total.date - night) for day in total.period[:2])
        return total.period._replace(first_day=first_day, last_day=last_day)

    def _was_compared(self, breach: Breach, rule: Rule, total: Observation) -> bool:
        if rule.type is FlagType.CONSISTENCY:
            metric, tonight = self._rulebook.metric_of(total.definition), self.totals[self.gate.night].values()
            others = (each.definition for each in tonight if each.series.entity != total.series.entity)
            return metric is not None and metric in map(self._rulebook.metric_of, others)
        if not needs_a_baseline(rule):
            return True
        own = [
            each for each in self.comparisons if (each.rule, each.total.series.view) == (rule.name, total.series.view)
        ]
        # If none takes that night in, the gate has found that its rows have gone, or refuses it as not recomputed.
        return bool(own) and all(each.has_baseline for each in own if _takes_in(each.total, breach.night))

    def _is_of_the_table(self, rule: Rule, total: Observation) -> bool:
        """Of two tiles that disagree, the flag may name the one that reads another table."""
        return rule.type is FlagType.CONSISTENCY or reads(self.gate, total, self.table)

    def _subject(self, breach: Breach, rule: Rule, total: Observation | None = None) -> Subject:
        """What was at fault, under the names that it had then or under those of `total`."""
        subject = breach.subject if breach.subject.type else replace(breach.subject, type=rule.type, watch=rule.watch)
        if total is None:
            return subject
        return replace(subject, **total.definition.names(), metric=self._rulebook.metric_of(total.definition))

    @cached_property
    def _rulebook(self) -> Rulebook:
        project, ledger = self.gate.project, self.gate.ledger
        return rulebook_of(project, ledger, rules_in_force(project, ledger))

    @cached_property
    def _suppressed_at(self) -> dict[str, datetime]:
        return {name: each.changed_at for name, each in latest_versions(self.gate.ledger, SuppressionVersion).items()}


def _name(subject: Subject) -> str:
    title = subject.series.context.label(subject.title or subject.widget or "")
    return f"{title if subject.widget else dataset_label(subject.dataset).lower()} on {subject.dashboard}"


def _judged(period: Period, grain: Grain | None, night: date) -> tuple[Period, Grain | None]:
    """A chart over time is judged by its newest period, so one by day is like a tile of that day."""
    if grain is None:
        return period, None
    last_day = min(period.last_day or night, night)
    return Period(last_day, last_day, period.other_terms), None if grain is Grain.DAY else grain


def _computation(total: Observation) -> str:
    return total.definition.fingerprint or total.definition.statement or total.definition.id


def _is_the_same(subject: Subject, total: Observation) -> bool:
    if subject.series.entity:
        return subject.series.view == total.series.view
    # Format 1 recorded only the name that the gate told.
    if total.widget:
        return (subject.dashboard, subject.title) == (total.dashboard, total.series.context.label(total.title))
    return (subject.dashboard, subject.dataset) == (total.dashboard, total.definition.dataset)


def _is_in_scope(rule: Rule, subject: Subject) -> bool:
    return (subject.type, subject.watch) == (rule.type, rule.watch) and covers(rule.scope, subject)


def _is_suppressed(rulebook: Rulebook, breach: Breach, subject: Subject) -> bool:
    return rulebook.suppressed(
        subject.result(date=breach.night, rule=breach.rule, blocking=True, message="")
    ).suppressed


def _takes_in(total: Observation, night: date) -> bool:
    """A later night's window may hold that night's rows too."""
    first_day = date.min if shows_all_time(total) else total.period.first_day
    return total.date == night or (not total.grain and (first_day or date.max) <= night < total.date)

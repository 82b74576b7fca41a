"""A widget can recover only because its window has moved on. Its incident then says what became of the flagged day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from dashboard_monitor.detect.mends import Mends
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.past.charts import NOT_MENDED
from dashboard_monitor.detect.second_looks import Look, has_plain_window, is_one_day
from dashboard_monitor.detect.witness import MOVES, what_it_was
from dashboard_monitor.model.incidents import Ending, EndingKind, Incident, Symptom
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome


@dataclass(frozen=True)
class DayLeft:
    """A symptom's first flagged day or window, which tonight's value does not cover in full."""

    symptom: Symptom
    night: date
    then: Observation | None
    """None if it is older than the history that was read."""
    tonight: Observation
    flag: Result | None
    """None if it only informed, which is worth no statement."""

    def account(self, mends: Mends) -> str:
        """In the words of a daily chart. It costs one statement, unless the day has changed."""
        is_a_day = is_one_day(self.tonight)
        days = self.then.period.in_words if self.then and has_plain_window(self.then) else f"the night of {self.night}"
        state = self._state(mends)
        sentence = f"That is its newest {'day' if is_a_day else 'window'}; {days} {state or 'was not checked again'}."
        last = self.symptom.last_failed
        if self.night < last < self.tonight.date:
            return f"{sentence} That says nothing of the later flagged nights, up to {last}."
        return sentence

    def _state(self, mends: Mends) -> str | None:
        then, flag = self.then, self.flag
        if not (then and flag):
            return None
        # The old definition can say whether rows were mended, but not whether an edit was undone.
        is_edited = then.definition.fingerprint != self.tonight.definition.fingerprint
        if (is_edited and not flag.extent) or (verdict := mends.verdict(flag, then, self.tonight)) is None:
            return None
        outcome, state, value = verdict
        if outcome is Outcome.FAILED and Look(value).repeats(flag, then):
            return f"{state}, {NOT_MENDED}"
        if outcome is Outcome.FAILED:
            return f"{state}, so it has changed but is not back to normal"
        return f"{state}, so it has been mended" if outcome is Outcome.PASSED else state


def days_left(examination: Examination, symptoms: Sequence[Symptom]) -> dict[Symptom, DayLeft]:
    """Of those symptoms that are on this dashboard. Nothing is asked of the warehouse yet."""
    history, night, found = examination.history, examination.night.date, {}
    earlier = history.results_before(night) if symptoms else []
    flags = {(str(each.type), each.series, each.date): each for each in earlier if each.tripped}
    for symptom in symptoms:
        first, tonight = symptom.first, examination.tonight.whole_of(symptom.series)
        # A chart over time says this for itself.
        if symptom.type not in MOVES or not (first and tonight) or first.night >= night or tonight.grain:
            continue
        then = history.nights[first.night].whole_of(symptom.series) if first.night in history.nights else None
        if _has_moved_on(then, tonight, first.night):
            flag = flags.get((symptom.type, symptom.series, first.night))
            found[symptom] = DayLeft(symptom, first.night, then, tonight, flag)
    return found


def with_its_day(incident: Incident, left: Mapping[Symptom, DayLeft], mends: Mends) -> Incident:
    """Only the symptom that an incident's ending speaks of is looked at."""
    if not (ending := incident.ending):
        return incident
    for symptom in incident.main_symptoms:
        own = symptom.ending
        if symptom in left and own and own.kind is EndingKind.RECOVERED and ending.sentence.endswith(own.sentence):
            was = what_it_was(symptom)
            sentence = f"{ending.sentence.removesuffix(was)} {left[symptom].account(mends)}{was}"
            return replace(incident, ending=Ending(ending.kind, sentence))
    return incident


def _has_moved_on(then: Observation | None, tonight: Observation, flagged: date) -> bool:
    """A window whose days are not known may have."""
    if tonight.period.other_terms or (then and then.period_shown != tonight.period_shown):
        return True
    return (tonight.period.first_day or date.min) > ((then and then.period.first_day) or flagged)

"""Recording that what was flagged was right: as the new normal, or as a one-off."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS
from dashboard_monitor.detect.edits import Edit, latest_edit
from dashboard_monitor.detect.lapses import COVERAGE
from dashboard_monitor.detect.witness import ACCEPTABLE, accepted, is_ended_by
from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.incidents import find_incident, open_incidents
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import latest_night, widgets_between
from dashboard_monitor.ledger.rules import current_rules
from dashboard_monitor.model.decisions import EVERY_MEASURE, Acceptance, require_signature
from dashboard_monitor.model.definitions import Place, Placement
from dashboard_monitor.model.incidents import CHECK, Incident, IncidentState, Symptom, Watcher
from dashboard_monitor.model.lifecycle import settled
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.series import VALUE, Series
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.history import read_flagged_days
from dashboard_monitor.project.metrics import folded
from dashboard_monitor.project.rules import FlagType


def acceptable(ledger: Ledger, incident: Incident, *, one_off: bool = False) -> list[Symptom]:
    """The symptoms that accepting would end. If there are none, it raises, and says what would end them.

    Those that have ended and left a day unmended are among them, though only ever as a one-off.
    """
    left = _with_days_left(ledger, incident)
    if not incident.is_open:
        if left and one_off:
            return left
        raise InputError(f"the incident {incident.id} was resolved on {incident.date}")
    if incident.watcher is not Watcher.DETECTION:
        if learned := [each for each in incident.open_symptoms if _is_a_learned_warning(ledger, incident, each)]:
            return learned
        raise InputError(
            f"{incident.id} is about no baseline: it ends when what failed passes, or its table is released"
        )
    ranges = {rule.name for rule in current_rules(ledger) if rule.is_range and not one_off}
    symptoms = [each for each in incident.main_symptoms if each.ending is None]
    found = [each for each in symptoms if not _what_would_end(each, ranges)]
    if found or (left and one_off):
        return [*found, *left]
    raise InputError(f"{incident.id} cannot be accepted: {_what_would_end(symptoms[0], ranges)}")


def accept_incident(
    ledger: Ledger, incident: str, *, author: str, reason: str, one_off: bool = False, only: Collection[str] = ()
) -> list[Acceptance]:
    """`only` limits it to the series with one of these in their names. What is accepted ends at once."""
    require_signature(author, reason)
    latest, now = find_incident(ledger, incident), utc_now()
    symptoms = acceptable(ledger, latest, one_off=one_off or not latest.is_open)
    if only:
        symptoms = [each for words in only for each in _named(symptoms, words)]
    places = _places(ledger)
    made = [
        Acceptance(
            **places.get(each.series.entity, Place(dashboard=each.dashboard)).names(),
            series=each.measured,
            name=name_of(each),
            incident=incident,
            since=each.first.night if each.first else latest.opened,
            until=each.last_failed if each.ending else latest.date,
            one_off=one_off or each.ending is not None,
            author=author,
            reason=reason,
            made_at=now,
        )
        for each in dict.fromkeys(symptoms)
    ]
    return _record(ledger, made, places)


def accept_tile(
    ledger: Ledger, name: str, dashboard: str | None = None, *, author: str, reason: str, one_off: bool = False
) -> list[Acceptance]:
    """`name` is a widget's name or its title, as of the latest night."""
    require_signature(author, reason)
    night, entities = _tiles_named(ledger, name, dashboard)
    symptoms = [each for incident in open_incidents(ledger) for each in incident.open_symptoms]
    symptoms = [each for each in symptoms if each.series.entity in entities and not each.only_informs]
    ranges = {rule.name for rule in current_rules(ledger) if rule.is_range and not one_off}
    if symptoms and all(_what_would_end(each, ranges) for each in symptoms):
        raise InputError(f"{name} cannot be accepted: {_what_would_end(symptoms[0], ranges)}")
    if one_off and not symptoms:
        raise InputError(f"{name} is in no open incident, so there is no one-off to accept")
    places, now = _places(ledger), utc_now()
    made = [
        Acceptance(
            **places[entity].names(),
            series=Series(entity, measure=EVERY_MEASURE),
            name=places[entity].title or name,
            since=min((s.first.night for s in symptoms if s.first and s.series.entity == entity), default=night),
            until=night,
            one_off=one_off,
            author=author,
            reason=reason,
            made_at=now,
        )
        for entity in sorted(entities)
    ]
    return _record(ledger, made, places)


def undo_acceptance(
    ledger: Ledger, name: str, dashboard: str | None = None, *, author: str, reason: str
) -> list[Acceptance]:
    """The latest acceptance of an incident or a tile. What it had ended is open again, until a run sees it recover."""
    require_signature(author, reason)
    standing = standing_acceptances(ledger)
    if ledger.select(Incident, id=name):
        own = [each for each in standing if each.incident == name]
    else:
        entities = _tiles_named(ledger, name, dashboard)[1]
        own = [each for each in standing if each.series.entity in entities]
    if not own:
        raise InputError(f"{name} has no acceptance to undo")
    together, now = [each for each in standing if each.made_at == own[-1].made_at], utc_now()
    undone = [replace(each, undone=True, author=author, reason=reason, made_at=now) for each in together]
    ledger.append([*undone, *_reopened(ledger, together, now)])
    return undone


def name_of(symptom: Symptom) -> str:
    if symptom.type == CHECK:
        return f"{symptom.check} on {symptom.series.entity.partition(':')[2]}"
    last = symptom.last
    return (last.name or last.message) if last else symptom.series.entity.partition(":")[2]


def _with_days_left(ledger: Ledger, incident: Incident) -> list[Symptom]:
    ended = [each for each in incident.main_symptoms if each.ending]
    night = latest_night(ledger) or incident.date
    days = read_flagged_days(ledger, night, oldest=incident.opened).unmended() if ended else []
    left = {(str(flag.type), flag.series) for day in days if day.incident == incident.id for flag in day.flags}
    return [each for each in ended if (each.type, each.series) in left]


def _what_would_end(symptom: Symptom, ranges: Collection[str]) -> str | None:
    """For a symptom that no new baseline would."""
    if symptom.type == FlagType.CONSISTENCY:
        return (
            "numbers that disagree are never normal. It ends when they agree, when the tiles are no longer one "
            "metric in rules/metrics.yaml, or when it is suppressed"
        )
    if symptom.series.measure == COVERAGE and symptom.dashboard:
        return None
    if symptom.type not in ACCEPTABLE or symptom.check:
        return f"no new baseline would end this {symptom.type}: mend it, or suppress it"
    if symptom.rule in ranges:
        return f"it is outside the range of the rule {symptom.rule}. Change that rule, or accept it as a one-off"
    return None


def _is_a_learned_warning(ledger: Ledger, incident: Incident, symptom: Symptom) -> bool:
    """A learned check that blocks is released, not accepted."""
    if incident.type != CHECK or symptom.type != CHECK:
        return False
    night, series = symptom.last_failed, symptom.measured
    measured = ledger.select(Observation, night, night, entity=series.entity)
    return any(each.series.dimensions == series.dimensions and each.value is not None for each in measured)


def _named(symptoms: Sequence[Symptom], words: str) -> list[Symptom]:
    """A whole name means that series alone."""
    exact = [each for each in symptoms if folded(words) == folded(name_of(each))]
    if found := exact or [each for each in symptoms if folded(words) in folded(name_of(each))]:
        return found
    raise InputError(
        f"none of its series has {words!r} in its name: they are {listed(list(map(name_of, symptoms)), 10)}"
    )


def _tiles_named(ledger: Ledger, name: str, dashboard: str | None) -> tuple[date, set[str]]:
    night = latest_night(ledger)
    if night is None:
        raise InputError("no night has been run yet, so there is nothing to accept")
    tiles = [
        tile
        for tile in widgets_between(ledger, night, night)
        if folded(name) in (folded(tile.widget), folded(tile.title)) and dashboard in (None, tile.dashboard)
    ]
    if not tiles:
        raise InputError(f"no incident or tile is named {name}{f' on {dashboard}' if dashboard else ''} as of {night}")
    if len(dashboards := sorted({tile.dashboard for tile in tiles})) > 1:
        raise InputError(f"{name} is on {' and '.join(dashboards)}: choose one with --dashboard")
    return night, {tile.series.entity for tile in tiles}


def _places(ledger: Ledger) -> dict[str, Place]:
    return {each.entity: each for each in ledger.latest(Placement, ["entity"])}


def _record(ledger: Ledger, made: Sequence[Acceptance], places: dict[str, Place]) -> list[Acceptance]:
    """A new normal starts no earlier than its tile's last edit, and takes in the dataset if that is what was edited."""
    datasets = {(place.dashboard, place.dataset): entity for entity, place in places.items() if place.widget is None}
    edits = {each.series.entity: each.until for each in made if each.widget and not each.one_off}
    last_edits = {entity: _latest_edit(ledger, entity, night) for entity, night in edits.items()}
    recorded: dict[Series, Acceptance] = {}
    for each in made:
        edit = last_edits.get(each.series.entity)
        recorded[each.series] = replace(each, since=max(each.since, edit.new.date)) if edit else each
        is_its_cause = edit and edit.is_in_dataset and (edit.new.date >= each.since or each.incident is None)
        if edit and is_its_cause and (entity := datasets.get((each.dashboard, each.dataset))):
            series, name = Series(entity, measure=EVERY_MEASURE), f"The dataset {places[entity].dataset_label}"
            recorded[series] = replace(each, **places[entity].names(), series=series, name=name, since=edit.new.date)
    ledger.append([*recorded.values(), *_ended(ledger, list(recorded.values()))])
    return list(recorded.values())


def _ended(ledger: Ledger, made: Sequence[Acceptance]) -> Iterable[Incident]:
    """A row for each incident in which something ends."""
    ranges = {rule.name for rule in current_rules(ledger) if rule.is_range and not made[0].one_off}

    def after(symptom: Symptom) -> Symptom:
        by = next((each for each in made if is_ended_by(each, symptom)), None)
        is_ended = by and symptom.ending is None and not _what_would_end(symptom, ranges)
        return replace(symptom, ending=accepted(by, symptom)) if by and is_ended else symptom

    for incident in open_incidents(ledger):
        symptoms = tuple(map(after, incident.symptoms))
        if incident.watcher is Watcher.DETECTION and repr(symptoms) != repr(incident.symptoms):
            yield _settled(replace(incident, symptoms=symptoms, recorded_at=made[0].made_at))


def _reopened(ledger: Ledger, undone: Sequence[Acceptance], now: datetime) -> Iterable[Incident]:
    """A row for each incident in which these had ended something."""

    def before(symptom: Symptom) -> Symptom:
        was_accepted = any(is_ended_by(each, symptom) and symptom.ending == accepted(each, symptom) for each in undone)
        return replace(symptom, ending=None) if was_accepted else symptom

    night = latest_night(ledger) or date.min
    for incident in ledger.latest(Incident, ["id"], min(each.until for each in undone), watcher=Watcher.DETECTION):
        symptoms = tuple(map(before, incident.symptoms))
        if repr(symptoms) != repr(incident.symptoms):
            row = replace(incident, symptoms=symptoms, ending=None, recorded_at=now)
            if row.date < night:  # the nights since were judged against the baseline that was accepted
                row = replace(row, date=night, evaluated=False, flags=0)
            yield _settled(row)


def _settled(incident: Incident) -> Incident:
    state = IncidentState.OPENED if incident.opened == incident.date else IncidentState.CONTINUING
    return settled(replace(incident, state=state))


def _latest_edit(ledger: Ledger, entity: str, night: date) -> Edit | None:
    tiles = widgets_between(ledger, night - timedelta(days=LOOKBACK_NIGHTS), night, entity=entity, measure=VALUE)
    context = min((tile.series.context for tile in tiles), key=lambda each: (any(each), str(each)), default=None)
    return latest_edit(tile for tile in tiles if tile.series.context == context)

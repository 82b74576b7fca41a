"""Who changed what and when, undoing it, and the rules as a file."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel
from ruamel.yaml import YAML

from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.editing import NEXT_RUN, ask_first, one_at_a_time
from dashboard_monitor.app.forms import Posted
from dashboard_monitor.app.pages.rule_editor import change_to, put_in_force
from dashboard_monitor.app.pages.suppressions import gate_effects
from dashboard_monitor.app.rendering import done, link, paged
from dashboard_monitor.ledger.changes import changes, without_edit
from dashboard_monitor.ledger.rules import SEED_AUTHOR, seed_rules
from dashboard_monitor.ledger.versions import audit_trail, latest_versions, require_latest, save_version
from dashboard_monitor.model.decisions import Acceptance, Acknowledgement, RuleVersion, SuppressionVersion, Version
from dashboard_monitor.model.gate import DECIDED, HoldEvent, Progress, Publication
from dashboard_monitor.model.wording import counted
from dashboard_monitor.night.history import rules_in_force
from dashboard_monitor.project.rules import RULES_FILE, Rule, Suppression, read_calendar

_TABLES: dict[str, type[Version]] = {"rule": RuleVersion, "suppression": SuppressionVersion}

router = APIRouter(prefix="/history")


class Undo(NamedTuple):
    version: int
    """The one that made the change."""
    based_on: int
    in_words: str


@dataclass(frozen=True)
class Entry:
    time: datetime
    author: str
    deed: str
    kind: str
    name: str
    details: list[str]
    url: str | None = None
    undo: Undo | None = None


class _Outcome(NamedTuple):
    definition: BaseModel | None
    in_words: str


@router.get("")
def history(visit: Visiting, page: int = 1) -> Response:
    seed_rules(visit.ledger, visit.project.seed_rules)
    entries = [*(entry for kind in _TABLES for entry in _edits(visit, kind)), *_decisions(visit)]
    return visit.show("history.html", listing=paged(sorted(entries, key=lambda each: each.time, reverse=True), page))


@router.post("/revert")
@one_at_a_time()
def revert(visit: Visiting, form: Posted) -> Response:
    """The result is saved as a new version, so a revert is on record and can itself be reverted."""
    ledger, name, table = visit.ledger, form["name"], _TABLES.get(form["kind"])
    known = {each.version: each.definition for each in audit_trail(ledger, table, name)} if table else {}
    version = next((number for number in known if str(number) == form["version"]), None)
    if table is None or version is None or form.based_on not in known:
        raise HTTPException(404, f"There is no such version of {name!r}.")
    if (outcome := _reverting(known.get(version - 1), known[version], known[form.based_on])) is None:
        raise HTTPException(409, f"That change to {name} has been reverted, or a later one rests on it.")
    wanted, current, deed = outcome.definition, known[max(known)], f"Revert this change to {name}"
    question = None
    if table is RuleVersion:
        assert wanted is None or isinstance(wanted, Rule)
        question = put_in_force(visit, form, change_to(visit, name, wanted), deed, "/history")
    elif wanted != current:
        assert isinstance(wanted, Suppression | None) and isinstance(current, Suppression | None)
        require_latest(latest_versions(ledger, table), name, form.based_on)
        if not (question := ask_first(visit, form, deed, gate_effects(current, wanted), "/history")):
            save_version(ledger, table, name, wanted, author=visit.person, based_on=form.based_on)
    return question or done("/history", f"Reverted {name}: {outcome.in_words}. {NEXT_RUN}")


@router.get(f"/{RULES_FILE}")
def export(visit: Visiting) -> Response:
    rules = rules_in_force(visit.project, visit.ledger)
    # A file may not override a rule that has since been deleted, or one of another kind.
    known = {(rule.name, rule.kind) for rule in rules}
    overrides = {rule: tuple(name for name in rule.overrides if (name, rule.kind) in known) for rule in rules}
    rules = [rule.model_copy(update={"overrides": overrides[rule]}) for rule in rules]
    parts = {"rules": rules, "calendar": read_calendar(visit.project.root)}
    text, yaml = io.StringIO(), YAML(pure=True)
    yaml.indent(sequence=4, offset=2)
    yaml.dump(
        {key: [each.model_dump(mode="json", exclude_defaults=True) for each in parts[key]] for key in parts}, text
    )
    disposition = {"Content-Disposition": f'attachment; filename="{RULES_FILE}"'}
    return Response(text.getvalue(), media_type="application/yaml", headers=disposition)


def _edits(visit: Visit, kind: str) -> Iterator[Entry]:
    trail, latest = audit_trail(visit.ledger, _TABLES[kind]), latest_versions(visit.ledger, _TABLES[kind])
    definitions = {(each.name, each.version): each.definition for each in trail}
    untouched = [each for each in latest.values() if _is_seed(each)]
    if untouched:
        names, last = [each.name for each in untouched], max(each.changed_at for each in untouched)
        yield Entry(last, SEED_AUTHOR, "Seeded", counted(len(names), "rule"), "", names)
    for each in (each for each in trail if not _is_seed(latest[each.name])):
        before, current = definitions.get((each.name, each.version - 1)), latest[each.name]
        is_seed = _is_seed(each)
        deed = "Seeded" if is_seed else "Deleted" if not each.definition else "Edited" if before else "Added"
        outcome = None if is_seed else _reverting(before, each.definition, current.definition)
        undo = outcome and Undo(each.version, current.version, outcome.in_words)
        url = link(f"/{kind}s/edit", name=each.name) if current.definition else None
        details = changes(before, each.definition) if each.definition and not is_seed else []
        yield Entry(each.changed_at, each.author, deed, kind, each.name, details, url, undo)


def _reverting(before: BaseModel | None, after: BaseModel | None, current: BaseModel | None) -> _Outcome | None:
    """What is left if one change is taken back. None if nothing of it remains, or if a later one rests on it."""
    if before is None or after is None or current is None:
        return _Outcome(before, "it comes back" if before else "it is removed") if current == after else None
    reverted = without_edit(current, before, after)
    return _Outcome(reverted, "; ".join(changes(current, reverted))) if reverted and reverted != current else None


def _is_seed(version: Version) -> bool:
    return version.version == 1 and version.author == SEED_AUTHOR


def _decisions(visit: Visit) -> Iterator[Entry]:
    ledger = visit.ledger
    for ack in ledger.select(Acknowledgement):
        url = f"/incidents/{ack.incident}"
        yield Entry(ack.made_at, ack.author, "Acknowledged", "incident", ack.incident, [ack.reason], url)
    for change in ledger.select(Acceptance):
        name, deed = (
            f"{change.dashboard}/{change.widget or change.dataset}",
            "Undid the acceptance of" if change.undone else "Accepted",
        )
        name = name if change.widget or change.dataset else change.name
        yield Entry(change.made_at, change.author, deed, "a change to", name, [change.reason, change.in_words])
    for hold in ledger.select(HoldEvent, change=DECIDED):
        yield Entry(hold.recorded_at, hold.person or "", hold.change.deed, "table", hold.table, [hold.reason])
    for back in ledger.select(Publication, progress=Progress.DONE, is_rollback=True):
        yield Entry(back.published_at, back.author or "", "Rolled back", "table", back.table, [back.reason or ""])

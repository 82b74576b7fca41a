"""Who changed what and when, undoing it, and the rules as a file."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter, HTTPException, Response
from ruamel.yaml import YAML

from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.forms import Posted
from dashboard_monitor.app.rendering import done, link, paged
from dashboard_monitor.ledger.changes import changes
from dashboard_monitor.ledger.rules import SEED_AUTHOR, delete_rule, save_rule, seed_rules
from dashboard_monitor.ledger.versions import audit_trail, latest_versions, save_version
from dashboard_monitor.model.decisions import Acceptance, Acknowledgement, RuleVersion, SuppressionVersion, Version
from dashboard_monitor.model.gate import HoldChange, HoldEvent
from dashboard_monitor.model.wording import counted
from dashboard_monitor.night.history import rules_in_force
from dashboard_monitor.project.rules import RULES_FILE, Rule, read_calendar

_TABLES: dict[str, type[Version]] = {"rule": RuleVersion, "suppression": SuppressionVersion}

router = APIRouter(prefix="/history")


@dataclass(frozen=True)
class Entry:
    time: datetime
    author: str
    deed: str
    kind: str
    name: str
    details: list[str]
    url: str | None = None
    undo: tuple[str, int, int] | None = None
    """The button's word, the version that it brings back (0 for none at all), and the version now in force."""


@router.get("")
def history(visit: Visiting, page: int = 1) -> Response:
    seed_rules(visit.ledger, visit.project.seed_rules)
    entries = [*(entry for kind in _TABLES for entry in _edits(visit, kind)), *_decisions(visit)]
    return visit.show("history.html", listing=paged(sorted(entries, key=lambda each: each.time, reverse=True), page))


@router.post("/revert")
def revert(visit: Visiting, form: Posted) -> Response:
    """The old definition is saved as a new version, so a revert is on record and can itself be reverted."""
    ledger, name, table = visit.ledger, form["name"], _TABLES.get(form["kind"])
    known = {str(each.version): each.definition for each in audit_trail(ledger, table, name)} if table else {}
    if not (table and known and form["to"] in ("0", *known)):
        raise HTTPException(404, f"There is no such version of {name!r}.")
    definition = known.get(form["to"])
    if table is not RuleVersion:
        save_version(ledger, table, name, definition, author=visit.person, based_on=form.based_on)
    elif isinstance(definition, Rule):
        save_rule(ledger, definition, author=visit.person, based_on=form.based_on)
    else:
        delete_rule(ledger, name, author=visit.person, based_on=form.based_on)
    outcome = f"is back at version {form['to']}" if definition else "is removed"
    return done("/history", f"{name} {outcome}. It takes effect on the next run.")


@router.get(f"/{RULES_FILE}")
def export(visit: Visiting) -> Response:
    rules = rules_in_force(visit.project, visit.ledger)
    names = {rule.name for rule in rules}
    # A file may not name a rule that has since been deleted.
    rules = [rule.model_copy(update={"overrides": tuple(n for n in rule.overrides if n in names)}) for rule in rules]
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
        undo = None
        if each == current:
            undo = ("Revert", each.version - 1, current.version)
        elif each.definition not in (None, current.definition):
            undo = ("Restore", each.version, current.version)
        url = link(f"/{kind}s/edit", name=each.name) if current.definition else None
        details = changes(before, each.definition) if each.definition and not is_seed else []
        yield Entry(each.changed_at, each.author, deed, kind, each.name, details, url, undo)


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
            "Took back" if change.undone else "Accepted",
        )
        name = name if change.widget or change.dataset else change.name
        yield Entry(change.made_at, change.author, deed, "a change to", name, [change.reason, change.in_words])
    for hold in ledger.select(HoldEvent, change=HoldChange.RELEASED):
        yield Entry(hold.recorded_at, hold.person or "", "Released", "table", hold.table, [hold.reason])

"""What all edits to rules and suppressions share: a double click, another's edit, and asking before the gate opens."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from fastapi import HTTPException, Response

from dashboard_monitor.app.context import Visit
from dashboard_monitor.app.forms import WHOLE_FORM, Form
from dashboard_monitor.ledger.changes import changes
from dashboard_monitor.ledger.versions import audit_trail, latest_versions
from dashboard_monitor.model.decisions import Version

V = TypeVar("V", bound=Version)

NEXT_RUN = "It takes effect on the next run."

_turn = threading.Lock()


class Rival(NamedTuple):
    """What has been saved since a form was opened."""

    version: int
    author: str
    changes: str


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """For a request that writes. The second of a double click then finds that what it asks for is already so."""
    with _turn:
        yield


def standing(visit: Visit, table: type[V], name: str) -> V:
    version = latest_versions(visit.ledger, table).get(name)
    if version is None or version.definition is None:
        raise HTTPException(404, f"Nothing is named {name!r}. If it was deleted, History can bring it back.")
    return version


def rival_of(visit: Visit, table: type[V], form: Form) -> Rival | None:
    if form.based_on == 0:
        return None
    trail = {each.version: each for each in audit_trail(visit.ledger, table) if each.name == form["name"]}
    if form.based_on not in trail:
        raise HTTPException(404, f"There is no such version of {form['name']!r}.")
    if (latest := trail[max(trail)]).version == form.based_on:
        return None
    authors = dict.fromkeys(each.author for each in trail.values() if each.version > form.based_on)
    seen = trail[form.based_on].definition
    theirs = "; ".join(changes(seen, latest.definition)) if latest.definition else "it was deleted"
    return Rival(latest.version, " and ".join(authors), theirs or "and changed it back")


def version_to_follow(visit: Visit, table: type[V], form: Form, name: str, *, writes: bool) -> int:
    """The form keeps the version that it was opened at. Only a tick that names a later one saves over that."""
    latest, rival = latest_versions(visit.ledger, table).get(name), rival_of(visit, table, form)
    if form.based_on == 0 and latest and latest.definition:
        form.refuse("name", f"This name is taken, by one that {latest.author} saved.", 409)
    elif rival and writes and form["replaces"] != str(rival.version):
        form.refuse(WHOLE_FORM, "Nothing was changed, as that would undo someone's edit.", 409)
    return latest.version if latest else 0


def digest(*shown: object) -> str:
    """A form carries this as proof of what its author was shown."""
    return hashlib.sha256(ascii(shown).encode()).hexdigest()


def ask_first(visit: Visit, form: Form, deed: str, effects: Sequence[str], back: str) -> Response | None:
    """A page that sends the same form again. None if there is nothing to ask, or if just this was confirmed."""
    if not effects or form["confirmed"] == digest(deed, effects):
        return None
    form["confirmed"] = digest(deed, effects)
    return visit.show("confirm.html", form=form, deed=deed, effects=effects, back=back)

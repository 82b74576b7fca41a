"""The versions of rows, to which results, waivers and publications are tied.

A write gives a table a new version. On Delta that is a commit, and tells nothing of the rows. So when rows are copied,
or are built again just as they were, the ledger notes that the new commit is an alias of their first version.
On DuckDB a version is a fingerprint, and needs no alias.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from dashboard_monitor.engines.interface import KeepsHistory, State, WritableWarehouse
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.gate import Alias
from dashboard_monitor.model.records import utc_now

BUILT = "built"
"""Where a run keeps `Versions.built` from one step to the next."""


@dataclass(frozen=True)
class Versions:
    warehouse: WritableWarehouse
    ledger: Ledger
    built: dict[str, State]
    """Where this run has built rows, and as it left them."""
    _seen: dict[str, State] = field(default_factory=dict)
    """As the engine last gave them."""

    def states(self, tables: Iterable[str]) -> dict[str, State]:
        """Of those that exist, as they are now."""
        found = self.warehouse.states(list(dict.fromkeys(tables)))
        self._seen.update(found)
        aliases = {(each.table, each.alias): each.version for each in commit_aliases(self.ledger)}
        return {name: replace(s, version=aliases.get((name, s.version), s.version)) for name, s in found.items()}

    def of_each(self, tables: Collection[str]) -> dict[str, str | None]:
        return dict.fromkeys(tables) | {name: state.version for name, state in self.states(tables).items()}

    def of(self, table: str) -> str | None:
        return self.of_each([table])[table]

    def as_built(self, tables: Collection[str]) -> dict[str, str | None]:
        """It takes those that this run built to be as it left them, so whoever relies on that must look afterwards."""
        unknown = self.of_each([name for name in tables if name not in self.built])
        return {name: self.built[name].version if name in self.built else unknown[name] for name in tables}

    def has(self, table: str, version: str | None, copy: str | None = None) -> bool:
        """Whether it has those rows, which `copy` is known to have too. If its version is another, it is scanned."""
        if (now := self.of(table)) in (version, None) or version is None or not self._has_commits:
            return now == version
        found = self.warehouse.fingerprint(table)
        # An earlier release gave fingerprints as versions.
        if found != version and not (copy and found == self.warehouse.fingerprint(copy)):
            return False
        self._note(table, version)
        return True

    def copied(self, versions: Mapping[str, str], copies: Mapping[str, str]) -> bool:
        """Note that these tables were just given these versions' rows. Returns whether they all still have them."""
        before = {name: self._seen[name].version for name in versions if name in self._seen}
        now, intact = self.states(versions), True
        for name, version in versions.items():
            if self._has_commits and name in now and now[name].earlier_version == before.get(name):
                self._note(name, version)  # ours is the only write since it was last seen
            elif name not in now or now[name].version != version:
                intact &= self.has(name, version, copies[name])
        return intact

    def fingerprints(self, table: str, versions: Mapping[str, State]) -> list[Alias]:
        """By which to know again the rows that are now in these places, if they are built again as `table`."""
        found = {self.warehouse.fingerprint(place): state for place, state in versions.items() if self._has_commits}
        return [
            Alias(
                table=table,
                alias=hashed,
                is_fingerprint=True,
                rows=state.rows,
                version=state.version,
                recorded_at=utc_now(),
            )
            for hashed, state in found.items()
            if hashed
        ]

    def remember(self, tables: Collection[str]) -> None:
        """Keep the fingerprints of the rows that these have now, to know them when no copy is left."""
        states = self.states(tables)
        self.ledger.append([alias for name in states for alias in self.fingerprints(name, {name: states[name]})])

    def recognised(self, place: str, state: State, known: Iterable[Alias], *, by_fingerprint: bool = False) -> State:
        """New rows take the version of any known ones that are the same. Only an equal count is worth a scan."""
        alike = {each.alias: each.version for each in known if each.rows == state.rows}
        if self._has_commits and (alike or by_fingerprint) and (hashed := self.warehouse.fingerprint(place)):
            state = replace(state, version=alike.get(hashed, hashed if by_fingerprint else state.version))
            self._note(place, state.version)
        return state

    @property
    def _has_commits(self) -> bool:
        return isinstance(self.warehouse, KeepsHistory)

    def _note(self, table: str, version: str) -> None:
        """If the note is lost, the table is taken to have changed."""
        if (commit := self._seen[table].version) != version:
            self.ledger.append_later([Alias(table=table, alias=commit, version=version, recorded_at=utc_now())])


def commit_aliases(ledger: Ledger) -> list[Alias]:
    """A table never goes back to an earlier commit, so only its last alias matters."""
    return ledger.latest(Alias, ["table"], is_fingerprint=False)

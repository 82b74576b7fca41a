"""Reading staged copies under the names of the tables that they would become, even through views."""

import re
import secrets
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from dashboard_monitor.engines.interface import DEFAULT_SESSION, Column, Row, Session, View, Views, WritableWarehouse
from dashboard_monitor.errors import QueryError
from dashboard_monitor.sql.names import stored_tables, table_name
from dashboard_monitor.sql.redirect import copy_of, redirect
from dashboard_monitor.sql.syntax import parse


class StagedViews:
    """A view over a staged table gets a copy in the staging schema, which reads the staged rows.

    The copy stays until another night makes one, so that the SQL in a result can be run again, and so that steps
    which run at once do not drop each other's.
    """

    def __init__(self, warehouse: WritableWarehouse, known: Mapping[str, View], schema: str, night: date) -> None:
        self.known = known
        self._warehouse, self._schema, self._night = warehouse, schema, f"{night:%Y%m%d}"
        self._made: dict[tuple[str, frozenset[tuple[str, str]]], str] = {}
        self._turn = threading.Lock()

    def redirect(self, sql: str, copies: Mapping[str, str]) -> str:
        if copies and any(name.rpartition(".")[2] in sql.lower() for name in self.known):
            with self._turn:
                copies = {**self._copies_for(map(table_name, stored_tables(parse(sql))), copies, ()), **copies}
        return redirect(sql, copies)

    def _copies_for(self, names: Iterable[str], copies: Mapping[str, str], within: tuple[str, ...]) -> dict[str, str]:
        """What to read in place of each of these that is staged, or is a view over something that is."""
        found = {}
        for name in names:
            if copy := copy_of(name, copies):
                found[name] = copy
            elif name in self.known and name not in within:
                under = self._copies_for(self.known[name].reads, copies, (*within, name))
                found |= {name: self._copy(name, under)} if under else {}
        return found

    def _copy(self, name: str, copies: Mapping[str, str]) -> str:
        key = name, frozenset(copies.items())
        if key not in self._made:
            stem = re.sub(r"\W", "_", name.replace(".", "__"), flags=re.ASCII) + "__view_"
            target = f"{self._schema}.{stem}{self._night}_{secrets.token_hex(4)}"
            try:
                for old in self._warehouse.list_tables(self._schema):
                    if (found := re.fullmatch(stem + r"(\d{8})_[0-9a-f]{8}", old)) and found[1] != self._night:
                        self._warehouse.views.drop(f"{self._schema}.{old}")
                self._warehouse.views.copy(name, target, copies)
            except QueryError as error:
                raise QueryError(f"the view {name} fails on the staged rows: {error}") from error
            self._made[key] = target
        return self._made[key]


@dataclass(frozen=True)
class Redirected:
    """A warehouse as it would be once the copies were published."""

    warehouse: WritableWarehouse
    staged_views: StagedViews
    copies: Mapping[str, str]

    @property
    def concurrency(self) -> int:
        return self.warehouse.concurrency

    @property
    def views(self) -> Views:
        return self.warehouse.views

    def on_staged_rows(self, sql: str) -> str:
        """For a person to run. If it is a view that breaks, the SQL stays as it is."""
        query = re.sub(r"\A(SET .*;\n)+", "", sql)
        try:
            return sql.removesuffix(query) + self.staged_views.redirect(query, self.copies)
        except QueryError:
            return sql

    def query(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Row]:
        return self.warehouse.query(self.staged_views.redirect(sql, self.copies), session)

    def describe(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Column]:
        return self.warehouse.describe(self.staged_views.redirect(sql, self.copies), session)

    def describe_each(self, queries: Sequence[str], session: Session = DEFAULT_SESSION) -> list[list[Column]]:
        return self.warehouse.describe_each([self.staged_views.redirect(sql, self.copies) for sql in queries], session)

"""Translating many statements, with the work that they share done once."""

from contextlib import suppress
from functools import lru_cache
from itertools import count

from dashboard_monitor.errors import QueryError, UnsupportedError

from .catalog import Catalog
from .datatypes import Type
from .leading_cte import LeadingCte, cut_leading_cte
from .parsing import parse_query
from .scope import Relation, Scope
from .translation import Translation, translation_of
from .values import Context

_KEPT = 512
_LEADING = "leading_cte"


class Translator:
    """It holds for as long as its catalog does. Safe to call from several threads.

    Statements about one dataset share their first common table expression. Those about datasets with the same columns
    share the rest, as a query depends on nothing of a relation but its columns.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.translate = lru_cache(_KEPT)(self._translate)
        self._relation = lru_cache(_KEPT)(self._translate_relation)
        self._rest = lru_cache(_KEPT)(self._translate_rest)

    def _translate(self, sql: str, context: Context) -> Translation:
        if cut := cut_leading_cte(sql):
            with suppress(QueryError, RecursionError):  # an error must count its lines in the whole statement
                return self._in_halves(cut, context)
        try:
            relation, serial = self._relation(sql, context)
        except RecursionError:
            raise UnsupportedError("a query that is nested this deeply is not supported") from None
        return translation_of(relation, Scope(context, self._catalog, count(serial)))

    def _in_halves(self, cut: LeadingCte, context: Context) -> Translation:
        leading, serial = self._relation(cut.body, context)
        rest = self._rest(cut.rest, context, cut.name, tuple(leading.columns), tuple(leading.copies.items()), serial)

        def joined(sql: str) -> str:
            tail = f", {sql.removeprefix('WITH ')}" if sql.startswith("WITH ") else f" {sql}"
            return f"WITH {_LEADING} AS ({leading.sql}){tail}"

        return Translation(rest.columns, joined(rest.to_store), joined(rest.to_fetch))

    def _translate_relation(self, sql: str, context: Context) -> tuple[Relation, int]:
        """Also the first number that none of its aliases has."""
        scope = Scope(context, self._catalog, count())
        return scope.relation(parse_query(sql)), next(scope.serials)

    def _translate_rest(
        self,
        sql: str,
        context: Context,
        name: str,
        columns: tuple[tuple[str, Type], ...],
        copies: tuple[tuple[int, int], ...],
        serial: int,
    ) -> Translation:
        query, leading = parse_query(sql), Relation(f"SELECT * FROM {_LEADING}", list(columns), dict(copies))
        if (clause := query.args.get("with_")) and any(cte.alias.lower() == name for cte in clause.expressions):
            raise QueryError("WITH defines one name twice")
        scope = Scope(context, self._catalog, count(serial), {name: leading})
        return translation_of(scope.relation(query), scope)

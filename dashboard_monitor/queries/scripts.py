"""Reducing a dataset's statements to one read-only query."""

import re
from dataclasses import dataclass, field, replace
from zoneinfo import available_timezones

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from dashboard_monitor.engines.calls import is_own
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Session
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.queries.temporary_functions import TemporaryFunction, inline, read_function
from dashboard_monitor.sql.names import Namespace, qualify, resolve_identifiers
from dashboard_monitor.sql.placeholders import first_placeholder, unfilled_placeholder
from dashboard_monitor.sql.syntax import parse, quote_name, split, text_of, tokenize, word

_WRITES = set(
    """ALTER COPY CREATE DELETE DROP GRANT INSERT MERGE OPTIMIZE REPLACE RESTORE REVOKE
    TRUNCATE UPDATE VACUUM""".split()
)
_SET = re.compile(r"SET\s+(?:(TIME\s+ZONE)\s+|([\w.`]+)\s*=\s*)(.+)", re.IGNORECASE | re.DOTALL)
_ANSI_SETTINGS = ("ansi_mode", "spark.sql.ansi.enabled")
_ZONE_SETTINGS = ("time zone", "timezone", "spark.sql.session.timezone")
_HARMLESS_SETTINGS = ("use_cached_result", "statement_timeout", "query_tags", "max_file_partition_bytes")


@dataclass(frozen=True)
class Names:
    """What names mean at some point of a script. A widget's formulas stand at its end."""

    namespace: Namespace = field(default_factory=Namespace)
    functions: tuple[TemporaryFunction, ...] = ()

    def resolved(self, sql: str, views: frozenset[str] = frozenset()) -> str:
        """A query or an expression that means the same in any session."""
        for function in reversed(self.functions):
            sql = inline(sql, function)
        return qualify(sql, self.namespace, views, is_own)


@dataclass
class _Script:
    """What the statements so far have set up."""

    namespace: Namespace
    session: Session = DEFAULT_SESSION
    functions: list[TemporaryFunction] = field(default_factory=list)
    views: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> Names:
        return Names(self.namespace, tuple(self.functions))

    def resolved(self, sql: str) -> str:
        return self.names.resolved(sql, frozenset(self.views))


def reduce_script(sql: str, namespace: Namespace) -> tuple[str, Session, Names]:
    """The last statement, made to stand alone, the session that it needs, and what names mean in it."""
    refuse_placeholders(sql)
    sql = resolve_identifiers(sql)
    statements = split(tokenize(sql), TokenType.SEMICOLON)
    if not statements:
        raise QueryError("there is no SQL")
    script = _Script(namespace)
    for tokens in statements[:-1]:
        _prepare(script, text_of(sql, tokens), tokens)
    query = text_of(sql, statements[-1])
    _require_query(query, statements[-1])
    query = script.resolved(query)
    if script.views:
        views = ",\n".join(f"{quote_name(name)} AS (\n{view}\n)" for name, view in script.views.items())
        query = f"WITH {views}\nSELECT * FROM (\n{query}\n)"
    return query, script.session, script.names


def refuse_placeholders(sql: str) -> None:
    if not first_placeholder(sql):
        return
    for token in tokenize(sql):
        if token.token_type is TokenType.STRING:
            # Braces in text are usually a pattern or JSON; only ${...} is sure to be a placeholder.
            found = re.search(r"\$\{[A-Za-z_][\w.-]*\}", token.text)
            placeholder = found[0] if found else None
        elif token.token_type in (TokenType.PARAMETER, TokenType.L_BRACE):
            placeholder = first_placeholder(sql[token.start :])
        else:
            placeholder = first_placeholder(token.text) if "{" in token.text and not word(token) else None
        if placeholder:
            raise unfilled_placeholder(placeholder)


def _prepare(script: _Script, sql: str, tokens: list[Token]) -> None:
    opening = [word(token) for token in tokens[:4]]
    if opening[0] == "SET":
        script.session = _set(script.session, sql)
    elif opening[0] == "USE":
        script.namespace = _use(script.namespace, parse(sql))
    elif opening[0] == "CREATE" and {"TEMP", "TEMPORARY"} & set(opening):
        _create_temporary(script, sql, tokens)
    else:
        _require_query(sql, tokens)


def _require_query(sql: str, tokens: list[Token]) -> None:
    opening = word(tokens[0])
    tree = None if opening in _WRITES else parse(sql)
    if tree is None or tree.find(exp.DML, exp.DDL, exp.Into):
        raise QueryError(f"a dashboard may only read, and this statement writes: {' '.join(sql.split())[:60]}")
    if not isinstance(tree, exp.Query | exp.Values):
        raise UnsupportedError(f"{opening} is not supported here: expected a query")
    refuse_markers(tree)


def refuse_markers(tree: exp.Expr) -> None:
    if marker := tree.find(exp.Placeholder):
        raise QueryError(f"the parameter :{marker.name} is not declared")


def _set(session: Session, sql: str) -> Session:
    found = _SET.fullmatch(sql)
    name = " ".join((found[1] or found[2]).strip("`").lower().split()) if found else ""
    value = found[3].strip().strip("'\"`") if found else ""
    if name in _HARMLESS_SETTINGS:
        return session
    if name in _ANSI_SETTINGS and value.lower() in ("true", "false"):
        return replace(session, ansi_mode=value.lower() == "true")
    if name in _ZONE_SETTINGS and value in available_timezones():
        return replace(session, timezone=value)
    raise UnsupportedError(f"{' '.join(sql.split())} could change the answer and is not supported")


def _use(namespace: Namespace, use: exp.Expr) -> Namespace:
    if not isinstance(use, exp.Use):
        raise UnsupportedError("this USE statement is not understood")
    if use.text("kind").upper() == "CATALOG":
        return Namespace(use.this.name)
    return Namespace(use.this.db or namespace.catalog, use.this.name)


def _create_temporary(script: _Script, sql: str, tokens: list[Token]) -> None:
    create = parse(sql)
    if isinstance(create, exp.Create) and create.kind == "FUNCTION":
        script.functions.append(read_function(sql, create))
    elif isinstance(create, exp.Create) and create.kind == "VIEW" and isinstance(create.this, exp.Table):
        query = next(tokens[index + 1 :] for index, token in enumerate(tokens) if word(token) == "AS")
        _require_query(text_of(sql, query), query)
        script.views[create.this.name.lower()] = script.resolved(text_of(sql, query))
    else:
        raise UnsupportedError(f"this temporary object is not supported: {' '.join(sql.split())[:60]}")

"""Translated expressions, and the few ways of putting their SQL together."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .datatypes import INT, STRING, Type, quote_name, struct_of

FAILURE = re.compile(r"<<(invalid|unsupported): (.*?)>>", re.DOTALL)
"""How `fail` and `refuse` show in DuckDB's error message."""

_COLUMN_OR_LITERAL = re.compile(r"""t\d+\."[^"]*"|'[^']*'|\(?-?[\d.]+\)?|NULL|TRUE|FALSE""")
_WORTH_REPEATING = 48


@dataclass(frozen=True)
class Value:
    sql: str
    """DuckDB SQL that needs no parentheses round it. Its type there is `type.duckdb`."""
    type: Type
    constant: Any = None
    """What a literal says, as a Python value."""

    def __str__(self) -> str:
        return self.sql


@dataclass(frozen=True)
class Context:
    """The settings that an answer depends on."""

    ansi: bool
    timezone: str

    def fail(self, message: str, result: Type) -> str:
        """For bad input, which is an error in ANSI mode and NULL otherwise."""
        return fail(message, result) if self.ansi else f"CAST(NULL AS {result.duckdb})"


def quote(text: str) -> str:
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def string(text: str) -> Value:
    return Value(quote(text), STRING, text)


def integer(number: int) -> Value:
    return Value(str(number) if number >= 0 else f"({number})", INT, number)


def null(of: Type) -> Value:
    return typed("NULL", of)


def typed(sql: object, result: Type) -> Value:
    """DuckDB's own cast, for where it changes no value."""
    return Value(f"CAST({sql} AS {result.duckdb})", result)


def struct(fields: list[tuple[str, Value]]) -> Value:
    result = struct_of([(name, value.type) for name, value in fields])
    return Value(f"struct_pack({listed(f'{quote_name(name)} := {value}' for name, value in fields)})", result)


def fields_of(value: Value) -> list[tuple[str, Value]]:
    return [(name, Value(f"struct_extract({value}, {quote(name)})", child)) for name, child in value.type.fields]


def sort_key(value: Value) -> str:
    """Inside an array or a struct, Spark puts NULL first and DuckDB last."""
    if value.type.kind == "array":
        item = sort_key(Value("e", value.type.element))
        return f"list_transform({value}, lambda e: row(e IS NOT NULL, {item}))"
    if value.type.kind == "struct":
        parts = listed(f"{each} IS NOT NULL, {sort_key(each)}" for _, each in fields_of(Value("s", value.type)))
        return f"invoke(lambda s: if(s IS NULL, NULL, row({parts})), {value})"
    return value.sql


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def is_plain(sql: object) -> bool:
    """Whether it is a column or a literal, which costs nothing and cannot fail."""
    return _COLUMN_OR_LITERAL.fullmatch(str(sql)) is not None


def can_fail(sql: object) -> bool:
    """Whether it divides, or checks its input. Such SQL must not run on rows that Spark would skip."""
    return re.search(r" (?:/|//|%) |<<", str(sql)) is not None


def fill(template: str, *arguments: object) -> str:
    """Put arguments in the places $0, $1 and so on. Quoted text in the template is left alone.

    They are bound to variables first if repeating them would make nested calls grow exponentially, or if
    they would land in TRY or a lambda, which reject aggregates and subqueries.
    """
    texts = [str(argument) for argument in arguments]
    encloses = "lambda " in template or "TRY(" in template
    computed = {index: text for index, text in enumerate(texts) if not is_plain(text)}
    binds = any(
        encloses or (len(text) > _WORTH_REPEATING and template.count(f"${index}") > 1)
        for index, text in computed.items()
    )
    if binds:
        texts = [f"p{index}" if index in computed else text for index, text in enumerate(texts)]
    body = re.sub(
        r"""'[^']*'|"[^"]*"|\$(\d+)""", lambda found: texts[int(found[1])] if found[1] else found[0], template
    )
    if binds:
        return f"invoke(lambda {listed(f'p{index}' for index in computed)}: {body}, {listed(computed.values())})"
    return body


def fail(message: str, result: Type) -> str:
    """SQL that raises QueryError if it is evaluated."""
    return _raise(quote(f"<<invalid: {message}>>"), result)


def refuse(construct: str, result: Type) -> str:
    """SQL that raises UnsupportedError if it is evaluated, for answers that only some data puts out of reach."""
    return _raise(quote(f"<<unsupported: {construct} is not supported>>"), result)


def _raise(message: str, result: Type) -> str:
    # DuckDB's error() is volatile, which keeps the optimizer from moving any expression that holds it.
    return f"CAST(CAST(CAST({message} AS BOOLEAN) AS VARCHAR) AS {result.duckdb})"

"""CAST and TRY_CAST."""

import re
from dataclasses import replace
from decimal import Decimal

from dashboard_monitor.errors import QueryError, UnsupportedError

from .datatypes import (
    BIGINT,
    DOUBLE,
    INTEGER_BITS,
    MICROS_IN,
    MONTHS_IN,
    STRING,
    Type,
    as_decimal,
    decimal,
)
from .date_literals import is_iso_or_lifted
from .date_parsing import parse_date, parse_timestamp
from .decimals import round_double
from .literals import constant
from .rendering import to_text
from .values import (
    Context,
    Value,
    fail,
    fields_of,
    fill,
    null,
    refuse,
    string,
    struct,
    typed,
)
from .zones import existing, from_micros, to_micros

_TRIMMED = r"regexp_replace($0, '^[\x00-\x20]+|[\x00-\x20]+$', '', 'g')"
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def cast(value: Value, target: Type, context: Context, *, attempt: bool = False) -> Value:
    """With `attempt` it is TRY_CAST, which follows ANSI's rules but gives NULL for a bad value."""
    source = value.type
    if source == target:
        return value
    if source.kind == "void":
        return null(target) if value.sql == "NULL" else Value(f"if({value} IS NULL, {null(target)}, NULL)", target)
    if target == STRING:
        return string(str(value.constant)) if _is_whole_literal(value) else Value(to_text(value), STRING)
    if source.children:
        return _cast_nested(value, target, context, attempt)
    lenient = attempt or not context.ansi
    if source.kind == "variant":
        return _cast_variant(value, target, context, attempt)
    if source == STRING:
        return existing(_cast_text(value, target, context, attempt), context)
    if source.is_number and target.is_number:
        return _cast_number(value, target, context, attempt)
    if source.is_interval or target.is_interval:
        return _cast_interval(value, target, context, attempt)
    if source.is_datetime and target.is_datetime:
        return existing(typed(value, target), context)
    if source.kind == "boolean" and target.is_number:
        return typed(f"CAST({value} AS TINYINT)", target)
    if source.is_number and target.kind == "boolean":
        return Value(f"({value} <> 0)", target)
    if source.is_number and target.kind == "timestamp":
        micros = f"trunc({typed(value, DOUBLE if source.is_float else decimal(38, source.scale))} * 1000000)"
        return Value(from_micros(micros, context.timezone), target)
    if source.kind == "timestamp" and target.is_number:
        seconds = f"(CAST({to_micros(value, context.timezone)} AS DECIMAL(19,0)) * 0.000001)"
        exact = typed(f"floor({seconds})", BIGINT) if target.is_integer else typed(seconds, decimal(19, 6))
        return cast(exact, target, context, attempt=lenient)
    raise _impossible(source, target, context)


def _impossible(source: Type, target: Type, context: Context) -> QueryError:
    if context.ansi and target.kind != "variant":
        return QueryError(f"cannot cast {source} to {target}")
    return UnsupportedError(f"a cast from {source} to {target} is not supported")


def _is_whole_literal(value: Value) -> bool:
    return value.type.is_integer and value.constant is not None


def _cast_number(value: Value, target: Type, context: Context, attempt: bool) -> Value:
    source, verb = value.type, "TRY_CAST" if attempt or not context.ansi else "CAST"
    if target.is_float:
        if isinstance(value.constant, int | Decimal):
            return constant(float(value.constant), target)
        # DuckDB divides a wide decimal in floating point, and can miss the nearest double.
        return typed(f"CAST({value} AS VARCHAR)" if source.scale and source.precision > 18 else value, target)
    if target.is_integer:
        whole = value.sql if source.is_integer else f"trunc({value})"
        # Outside ANSI mode a number that is too large wraps or saturates. The overflow here is then a refusal.
        return Value(f"{'TRY_CAST' if attempt else 'CAST'}({whole} AS {target.duckdb})", target)
    if source.is_float:  # Spark rounds the digits that it would print, not the binary fraction
        rounded = f"{verb}({round_double('$0', target.scale)} AS {target.duckdb})"
        printed = f"{verb}(CAST($0 AS VARCHAR) AS {target.duckdb})"
        template = f"(CASE WHEN abs($0) < 1e{14 - target.scale} THEN {rounded} WHEN isfinite($0) THEN {printed} END)"
        return Value(fill(template, typed(value, DOUBLE)), target)
    if target.scale < as_decimal(source).scale:  # rounding up may need one more digit, which DuckDB does not check
        value = typed(value, decimal(38, target.scale))
    return Value(f"{verb}({value} AS {target.duckdb})", target)


def _cast_text(value: Value, target: Type, context: Context, attempt: bool) -> Value:
    if target.kind == "binary":
        return Value(f"encode({value})", target)
    if target.is_datetime and isinstance(value.constant, str) and is_iso_or_lifted(value.constant):
        return typed(f"'{value.constant}'", target)
    if target.is_integer and re.fullmatch(r"-?[0-9]{1,2}", value.constant or ""):
        return replace(constant(int(value.constant), target), constant=None)
    parsed = _text_template(target, context, truncates=not context.ansi and not attempt)
    if attempt or not context.ansi:
        return Value(fill(parsed, value), target)
    return Value(or_fail(parsed, value, f"a string cannot be cast to {target}", target), target)


def or_fail(template: str, value: Value, message: str, result: Type) -> str:
    """Fill a template that gives NULL for bad input, so that it fails instead."""
    checked = f"(CASE WHEN $1 IS NULL AND $0 IS NOT NULL THEN {fail(message, result)} ELSE $1 END)"
    return f"invoke(lambda raw: {fill(checked, 'raw', fill(template, 'raw'))}, {value})"


def _text_template(target: Type, context: Context, truncates: bool) -> str:
    """DuckDB reads more than Spark does, such as 1_000 and 0x10, so the text is matched first."""

    def matching(kept: str, ignored: str = "") -> str:
        return rf"TRY_CAST(regexp_extract($0, '^[\x00-\x20]*({kept}){ignored}[\x00-\x20]*$', 1) AS {target.duckdb})"

    if target.is_integer:
        whole = matching(r"[+-]?\d+", r"(?:\.\d*)?" if truncates else "")
        return rf"if(regexp_full_match({_TRIMMED}, '[+-]?\.\d*'), 0, {whole})" if truncates else whole
    if target.is_float:
        return matching(f"{_NUMBER}|(?i:[+-]?inf(?:inity)?|nan)", "[dDfF]?")
    if target.kind == "decimal":
        return matching(_NUMBER)
    if target.kind == "boolean":
        words = "('t', 'true', 'y', 'yes', '1')", "('f', 'false', 'n', 'no', '0')"
        return (
            f"(CASE WHEN lower({_TRIMMED}) IN {words[0]} THEN TRUE WHEN lower({_TRIMMED}) IN {words[1]} THEN FALSE END)"
        )
    if target.kind == "date":
        return parse_date("$0")
    if target.is_timestamp:
        return parse_timestamp("$0", context.timezone if target.kind == "timestamp" else None)
    if target.is_interval:
        raise UnsupportedError("a cast from string to interval is not supported")
    raise _impossible(STRING, target, context)


def _cast_interval(value: Value, target: Type, context: Context, attempt: bool) -> Value:
    source, sizes = value.type, MONTHS_IN | MICROS_IN
    if source.kind == target.kind:
        size = sizes[target.names[1]]
        exact = target.names[1] == "second" or size <= sizes[source.names[1]]
        return Value(value.sql if exact else f"({value} // {size} * {size})", target)
    if source.is_integer:
        return typed(f"CAST({value} AS BIGINT) * {sizes[target.names[1]]}", target)
    if source.is_interval and (target.kind in INTEGER_BITS or target.kind == "decimal"):
        if source.names[1] == "second":
            units = typed(f"CAST({value} AS DECIMAL(19,0)) * 0.000001", decimal(19, 6))
        else:
            units = typed(f"{value} // {sizes[source.names[1]]}", BIGINT)
        return cast(units, target, context, attempt=attempt)
    raise UnsupportedError(f"a cast from {source} to {target} is not supported")


def _cast_variant(value: Value, target: Type, context: Context, attempt: bool) -> Value:
    if not (target.is_number or target.is_datetime or target.kind == "boolean"):
        raise UnsupportedError(f"a cast from variant to {target} is not supported")
    strict, text = replace(context, ansi=True), Value(to_text(Value("v", value.type)), STRING)
    parsed = cast(text, target, strict, attempt=attempt)
    number = cast(typed(text, DOUBLE), target, strict, attempt=attempt) if target.is_number else None
    other = refuse(f"a cast from this variant to {target}", target)
    body = f"""CASE WHEN json_type(v) = 'DOUBLE' THEN {number or other}
        WHEN json_type(v) = 'BOOLEAN' THEN {parsed if target.kind == "boolean" else other}
        WHEN json_type(v) LIKE '%INT' THEN {parsed if number else other} ELSE {parsed} END"""
    return Value(f"invoke(lambda v: {body}, {value})", target)


def _cast_nested(value: Value, target: Type, context: Context, attempt: bool) -> Value:
    source = value.type
    if source.kind != target.kind or len(source.children) != len(target.children):
        raise _impossible(source, target, context)

    def each(items: object, index: int) -> str:
        item = cast(Value("e", source.children[index]), target.children[index], context, attempt=attempt)
        return f"list_transform({items}, lambda e: {item})"

    if source.kind == "array":
        return Value(each(value, 0), target)
    if source.kind == "map":
        return Value(fill(f"map({each('map_keys($0)', 0)}, {each('map_values($0)', 1)})", value), target)
    pairs = zip(fields_of(Value("s", source)), target.fields, strict=True)
    rebuilt = struct([(name, cast(field, to, context, attempt=attempt)) for (_, field), (name, to) in pairs])
    return Value(f"invoke(lambda s: CASE WHEN s IS NOT NULL THEN {rebuilt} END, {value})", target)

"""LIKE and regular expressions."""

import re
from functools import partial

from dashboard_monitor.errors import QueryError, UnsupportedError

from ..datatypes import BOOLEAN, INT, STRING, array_of
from ..regexes import (
    group_count,
    matches_nothing,
    replacement_to_re2,
    texts_read_differently,
    to_re2,
    without_end_lookarounds,
)
from ..values import (
    Context,
    Value,
    fail,
    fill,
    integer,
    quote,
    refuse,
    string,
    typed,
)
from .registry import call, define

_FIRST_GROUP = integer(1)


def _like(operator: str, context: Context, text: Value, pattern: Value, escape: Value | None = None) -> Value:
    mark = escape.constant if escape else "\\"
    if len(mark) != 1:
        raise QueryError("the escape of LIKE must be one character")
    if pattern.constant is not None and mark not in pattern.constant:
        return Value(f"({text} {operator} {pattern})", BOOLEAN)
    escaped = re.findall(f"{re.escape(mark)}(.?)", pattern.constant or "")
    if any(each not in ("_", "%", mark) for each in escaped):
        raise QueryError(f"the LIKE pattern {pattern} escapes something other than _, % or the escape itself")
    return Value(f"({text} {operator} {pattern} ESCAPE {quote(mark)})", BOOLEAN)


define("like(string, string, string!?)")(partial(_like, "LIKE"))
define("ilike(string, string, string!?)")(partial(_like, "ILIKE"))


def _guarded(text: Value, pattern: Value, *, only_tested: bool = False) -> str:
    differing = texts_read_differently(pattern.constant, only_tested=only_tested)
    refusal = refuse(f"the regular expression {pattern.constant} on some of this text", STRING)
    return fill(f"if(regexp_matches($0, {quote(differing)}), {refusal}, $0)", text) if differing else text.sql


@define("rlike regexp regexp_like(string, string!)")
def _rlike(context: Context, text: Value, pattern: Value) -> Value:
    regex, _ = without_end_lookarounds(pattern.constant, 0)
    subject = _guarded(text, pattern, only_tested=True)
    return Value(f"regexp_matches({subject}, {quote(to_re2(regex, only_tested=True))})", BOOLEAN)


def _without_group(text: Value, pattern: Value, number: int, nothing: Value) -> Value | None:
    """Asking for a group that the pattern lacks is an error only once something matches."""
    if 0 <= number <= group_count(pattern.constant):
        return None
    failure = fail(f"the regular expression {pattern.constant} has no group {number}", nothing.type)
    matched = f"regexp_matches({text}, {quote(to_re2(pattern.constant))})"
    return Value(f"(CASE {matched} WHEN TRUE THEN {failure} WHEN FALSE THEN {nothing} END)", nothing.type)


def _repeated(pattern: Value) -> str:
    """A pattern that is matched again and again."""
    translated = to_re2(pattern.constant)
    if matches_nothing(pattern.constant) and not re.fullmatch(r"\^[^|]*|\$", pattern.constant):
        raise UnsupportedError(f"repeating {pattern}, which can match an empty string, is not supported")
    return quote(translated)


@define("regexp_extract(string, string!, int!?)")
def _regexp_extract(context: Context, text: Value, pattern: Value, group: Value = _FIRST_GROUP) -> Value:
    if missing := _without_group(text, pattern, group.constant, string("")):
        return missing
    regex, number = without_end_lookarounds(pattern.constant, group.constant)
    inner = number > 0 and regex.endswith(")$")  # so the final $ is outside the group
    subject, translated = _guarded(text, pattern, only_tested=inner), to_re2(regex, only_tested=inner)
    return Value(f"regexp_extract({subject}, {quote(translated)}, {number})", STRING)


@define("regexp_extract_all(string, string!, int!?)")
def _regexp_extract_all(context: Context, text: Value, pattern: Value, group: Value = _FIRST_GROUP) -> Value:
    if missing := _without_group(text, pattern, group.constant, typed("[]", array_of(STRING))):
        return missing
    found = f"regexp_extract_all({_guarded(text, pattern)}, {_repeated(pattern)}, {group.constant})"
    return Value(f"list_transform({found}, lambda e: coalesce(e, ''))", array_of(STRING))


@define("regexp_substr(string, string!)")
def _regexp_substr(context: Context, text: Value, pattern: Value) -> Value:
    return call("nullif", context, _regexp_extract(context, text, pattern, integer(0)), string(""))


@define("regexp_count(string, string!)")
def _regexp_count(context: Context, text: Value, pattern: Value) -> Value:
    return typed(f"len(regexp_extract_all({_guarded(text, pattern)}, {_repeated(pattern)}))", INT)


@define("regexp_replace(string, string!, string)")
def _regexp_replace(context: Context, text: Value, pattern: Value, replacement: Value) -> Value:
    regex = quote(to_re2(pattern.constant)) if replacement.constant == "" else _repeated(pattern)
    if replacement.constant is None:
        rewritten = rf"regexp_replace({replacement}, '\$(\d)', '\\\1', 'g')"
    else:
        rewritten = quote(replacement_to_re2(replacement.constant))
    return Value(f"regexp_replace({_guarded(text, pattern)}, {regex}, {rewritten}, 'g')", STRING)


@define("split(string, string!, int!?)")
def _split(context: Context, text: Value, pattern: Value, limit: Value | None = None) -> Value:
    if pattern.constant:
        parts, piece = f"regexp_split_to_array($0, {_repeated(pattern)})", f"(?s:.*?)(?:{to_re2(pattern.constant)})"
    else:
        parts, piece = "if($0 = '', [''], regexp_extract_all($0, '(?s).'))", "(?s:.)"
    if limit and limit.constant > 0:
        count = limit.constant - 1
        rest = f"regexp_replace($0, {quote(f'^(?:{piece}){{{count}}}')}, '')"
        parts = f"if(len({parts}) > {count}, list_append({parts}[:{count}], {rest}), {parts})"
    return Value(fill(parts, _guarded(text, pattern)), array_of(STRING))

"""JSON in strings, and variants."""

import re
from functools import partial

from dashboard_monitor.errors import QueryError, UnsupportedError

from ..casts import cast, or_fail
from ..datatypes import DOUBLE, STRING, VARIANT, Type
from ..parsing import parse_type
from ..rendering import to_json, to_text
from ..values import Context, Value, fill, quote, refuse, struct, typed
from .registry import define, define_templates

# DuckDB alone reads trailing commas and NaN. Spark alone reads single quotes, and ignores what follows a document.
_LAX = quote(r"(?i),\s*[]}]|[:,[]\s*-?(?:nan|inf)")
_OUTSIDE_STRINGS = r"""regexp_replace($0, '"(?:[^"\\]|\\.)*"', '""', 'g')"""
_IS_LAX = f"regexp_matches($0, {_LAX}) AND regexp_matches({_OUTSIDE_STRINGS}, {_LAX})"
_VALID = f"(CASE WHEN NOT json_valid($0) OR {_IS_LAX} THEN NULL ELSE CAST($0 AS JSON) END)"
_ONLY_SPARK_READS = quote(r"(?s)^\s*(?:[[{][\s[{]*'|\{[^{]*\}\s*\S|\[[^[]*\]\s*\S)")
_DOCUMENT = f"""if(NOT json_valid($0) AND regexp_matches($0, {_ONLY_SPARK_READS}),
    {refuse("JSON in single quotes or with text after it", VARIANT)}, {_VALID})"""
_STEP = r"""\.([^.[*]+)|\['([^']+)'\]|\[(\d+)\]"""

define_templates(
    {
        "try_parse_json(=string) -> variant": _VALID,
        "is_variant_null(variant) -> boolean": "coalesce(json_type($0) = 'NULL', FALSE)",
        "json_array_length(=string) -> int": f"if(json_type({_DOCUMENT}) = 'ARRAY', json_array_length($0), NULL)",
        "json_object_keys(=string) -> array<string>": f"if(json_type({_DOCUMENT}) = 'OBJECT', json_keys($0), NULL)",
    }
)


def document(value: Value) -> str:
    """A string or a variant as DuckDB's JSON. Invalid text is NULL."""
    return value.sql if value.type == VARIANT else fill(_DOCUMENT, value)


def member(node: object, step: str | int) -> str:
    path = f"$[{step}]" if isinstance(step, int) else '$."' + step.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return f"json_extract({node}, {quote(path)})"


def member_in_any_case(node: str, name: str) -> str:
    """As `column:name` reads a string."""
    key = f"list_filter(json_keys($0), lambda k: lower(k) = {quote(name.lower())})[1]"
    return fill(f"json_extract($0, '/' || replace(replace({key}, '~', '~0'), '/', '~1'))", node)


def each_item(node: str, item: str) -> str:
    """`item` is SQL that reads the variable e."""
    items = f"to_json(list_transform(json_extract(j, '$[*]'), lambda e: {item}))"
    return f"invoke(lambda j: if(json_type(j) = 'ARRAY', {items}, NULL), {node})"


def as_text(node: str) -> Value:
    number = to_text(Value("CAST(j AS DOUBLE)", DOUBLE))
    text = f"if(json_type(j) = 'DOUBLE', {number}, json_extract_string(j, '$'))"
    return Value(f"invoke(lambda j: {text}, {node})", STRING)


def _follow(value: Value, path: str) -> str:
    if not re.fullmatch(rf"\$(?:{_STEP})*", path):
        raise UnsupportedError(f"the JSON path {path!r} is not supported")
    node = document(value)
    for dotted, bracketed, index in re.findall(_STEP, path):
        node = member(node, dotted or bracketed or int(index))
    return node


@define("get_json_object(string, string!)")
def _get_json_object(context: Context, text: Value, path: Value) -> Value:
    found = _follow(text, path.constant)
    if re.search(r"\d\]$", path.constant):  # a null in an array is spelled out, unlike a null field
        return Value(fill(f"if(json_type($0) = 'NULL', 'null', {as_text('$0')})", found), STRING)
    return as_text(found)


@define("parse_json(=string)")
def _parse_json(context: Context, text: Value) -> Value:
    return Value(or_fail(_VALID, text, "a string is not JSON", VARIANT), VARIANT)


def _variant_get(attempt: bool, context: Context, variant: Value, path: Value, to: Value | None = None) -> Value:
    found = Value(_follow(variant, path.constant), VARIANT)
    return cast(found, parse_type(to.constant), context, attempt=attempt) if to else found


define("variant_get(variant, string!, string!?)")(partial(_variant_get, False))
define("try_variant_get(variant, string!, string!?)")(partial(_variant_get, True))


@define("to_json(any)")
def _to_json(context: Context, value: Value) -> Value:
    if not value.type.children and value.type != VARIANT:
        raise QueryError(f"to_json() takes an array, a map or a struct, not {value.type}")
    return Value(to_json(value, context), STRING)


@define("from_json(string, string!)")
def _from_json(context: Context, text: Value, schema: Value) -> Value:
    target = parse_type(schema.constant)
    if not target.children:
        raise QueryError(f"from_json() cannot read {target}")
    node = document(Value("$0", STRING))
    if target.kind == "struct":  # a bad record is a struct of NULLs
        node = f"CASE WHEN json_type({node}) = 'OBJECT' THEN CAST($0 AS JSON) WHEN trim($0) <> '' THEN JSON '{{}}' END"
    elif target.kind == "array" and target.element.kind == "struct":  # a lone record is an array of one
        node = f"if(json_type({node}) = 'OBJECT', CAST('[' || $0 || ']' AS JSON), {node})"
    return _read(fill(f"({node})", text), target, context, outermost=True)


def _read(node: str, target: Type, context: Context, *, outermost: bool = False) -> Value:
    """Where a value has the wrong type, how much of the record Spark keeps depends on its version."""
    text = Value("json_extract_string(j, '$')", STRING)
    match target.kind:
        case "string":
            return as_text(node)
        case "struct":
            fields = [(name, _read(member("j", name), child, context)) for name, child in target.fields]
            kinds, read = "'OBJECT'", struct(fields).sql
        case "array":
            item = _read("e", target.element, context)
            kinds, read = "'ARRAY'", f"list_transform(json_extract(j, '$[*]'), lambda e: {item})"
        case "map" if target.children[0] == STRING:
            item = _read("e", target.children[1], context)
            kinds, read = "'OBJECT'", f"map(json_keys(j), list_transform(json_extract(j, '$.*'), lambda e: {item}))"
        case "boolean":
            kinds, read = "'BOOLEAN'", typed(text, target).sql
        case "date" | "timestamp":
            kinds, read = "'VARCHAR'", cast(text, target, context, attempt=True).sql
        case _ if target.is_number:
            kinds, read = "'BIGINT', 'UBIGINT'" + ("" if target.is_integer else ", 'DOUBLE'"), typed(text, target).sql
        case _:
            raise UnsupportedError(f"reading {target} from JSON is not supported")
    mismatch = "NULL" if outermost else refuse(f"JSON that does not fit its declared type {target}", target)
    body = f"CASE WHEN json_type(j) IN ({kinds}) THEN {read} WHEN json_type(j) <> 'NULL' THEN {mismatch} END"
    return Value(f"invoke(lambda j: {body}, {node})", target)

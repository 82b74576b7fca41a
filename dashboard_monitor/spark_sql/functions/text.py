"""Strings."""

import re

from dashboard_monitor.errors import QueryError, UnsupportedError

from ..casts import cast
from ..coercion import unify
from ..datatypes import BIGINT, BINARY, BOOLEAN, INT, STRING, array_of, decimal
from ..values import (
    Context,
    Value,
    fail,
    fill,
    integer,
    listed,
    quote,
    refuse,
    string,
    typed,
)
from .registry import call, define, define_templates

# Java maps a few letters to two, and has a final sigma.
_UPPER = "upper(replace(replace(replace($0, 'ß', 'SS'), 'ﬁ', 'FI'), 'ﬂ', 'FL'))"
_LOWER = r"""if(strlen($0) = length($0), lower($0),
    lower(regexp_replace(replace($0, 'İ', 'i' || chr(775)), '(\pL)Σ(\PL|$)', '\1ς\2', 'g')))"""
_START = "if($1 < 0, length($0) + $1 + 1, greatest($1, 1))"
_SUBSTRING = f"substr($0, greatest({_START}, 1), greatest($2 + least({_START} - 1, 0), 0))"

define_templates(
    {
        "upper ucase(string) -> string": _UPPER,
        "lower lcase(string) -> string": _LOWER,
        "initcap(string) -> string": """array_to_string(list_transform(string_split(lower($0), ' '),
            lambda word: upper(left(word, 1)) || substr(word, 2)), ' ')""",
        "ascii(string) -> int": "ascii($0)",
        "chr char(bigint) -> string": "if($0 < 0, '', chr(CAST($0 % 256 AS INT)))",
        "octet_length(binary) -> int": "octet_length($0)",
        "octet_length(string) -> int": "strlen($0)",
        "bit_length(string) -> int": "8 * strlen($0)",
        "trim btrim(string) -> string": "trim($0, ' ')",
        "ltrim(string) -> string": "ltrim($0, ' ')",
        "rtrim(string) -> string": "rtrim($0, ' ')",
        "btrim(string, string) -> string": "trim($0, $1)",
        "trim(string, string) -> string": "trim($1, $0)",
        "ltrim(string, string) -> string": "ltrim($1, $0)",
        "rtrim(string, string) -> string": "rtrim($1, $0)",
        "lpad(string, int) -> string": "lpad($0, $1, ' ')",
        "rpad(string, int) -> string": "rpad($0, $1, ' ')",
        "lpad(string, int, string) -> string": "if($2 = '', left($0, if($1 < 0, 0, $1)), lpad($0, $1, $2))",
        "rpad(string, int, string) -> string": "if($2 = '', left($0, if($1 < 0, 0, $1)), rpad($0, $1, $2))",
        "left(string, int) -> string": "left($0, if($1 < 0, 0, $1))",
        "right(string, int) -> string": "right($0, if($1 < 0, 0, $1))",
        "repeat(string, int) -> string": "repeat($0, $1)",
        "space(int) -> string": "repeat(' ', $0)",
        "reverse(string) -> string": "array_to_string(list_reverse(regexp_extract_all($0, '(?s).')), '')",
        "replace(string, string) -> string": "replace($0, $1, '')",
        "replace(string, string, string) -> string": "replace($0, $1, $2)",
        "translate(string, string, string) -> string": "translate($0, $1, $2)",
        "overlay(string, string, int) -> string": "left($0, $2 - 1) || $1 || substr($0, $2 + length($1))",
        "overlay(string, string, int, int) -> string": """left($0, $2 - 1) || $1
            || substr($0, $2 + if($3 < 0, length($1), $3))""",
        "contains(string, string) -> boolean": "contains($0, $1)",
        "startswith(string, string) -> boolean": "starts_with($0, $1)",
        "endswith(string, string) -> boolean": "ends_with($0, $1)",
        "instr(string, string) -> int": "instr($0, $1)",
        "locate position charindex(string, string) -> int": "instr($1, $0)",
        "locate position charindex(string, string, int) -> int": """CASE WHEN $2 IS NULL THEN 0
            WHEN $0 || $1 IS NULL THEN NULL WHEN $2 < 1 THEN 0 WHEN $0 = '' THEN 1
            WHEN instr(substr($1, $2), $0) = 0 THEN 0 ELSE instr(substr($1, $2), $0) + $2 - 1 END""",
        "find_in_set(string, string) -> int": """if($0 || $1 IS NULL, NULL,
            coalesce(list_position(string_split($1, ','), $0), 0))""",
        "substring_index(string, string, int) -> string": f"""CASE WHEN $0 || $1 || $2 IS NULL THEN NULL
            WHEN $1 = '' OR $2 = 0 THEN ''
            WHEN length($1) > 1 AND contains($0, $1 || substr($1, 2)) AND left($1, 1) = right($1, 1)
            THEN {refuse("substring_index() where delimiters overlap", STRING)}
            WHEN abs($2) >= len(string_split($0, $1)) THEN $0
            ELSE list_reduce(if($2 > 0, string_split($0, $1)[:$2], string_split($0, $1)[$2:]),
                lambda a, b: a || $1 || b) END""",
        "split_part(string, string, int) -> string": f"""CASE WHEN $0 || $1 || $2 IS NULL THEN NULL
            WHEN $2 = 0 THEN {fail("split_part() counts from 1", STRING)}
            WHEN $1 = '' THEN if(abs($2) = 1, $0, '') ELSE split_part($0, $1, $2) END""",
        "levenshtein(string, string) -> int": f"""if(strlen($0 || $1) > length($0 || $1),
            {refuse("levenshtein() beyond ASCII", INT)}, levenshtein($0, $1))""",
        "url_encode(string) -> string": "replace(replace(replace(url_encode($0), '%20', '+'), '%2A', '*'), '~', '%7E')",
        "md5(binary) -> string": "md5($0)",
        "sha sha1(binary) -> string": "sha1($0)",
        "base64(binary) -> string": """coalesce(array_to_string(regexp_extract_all(to_base64($0), '.{1,76}'),
            chr(13) || chr(10)), to_base64($0))""",
        "unbase64(string) -> binary": "from_base64($0)",
        "unhex(string) -> binary": "TRY(unhex($0))",
        "url_decode(string) -> string": "url_decode(replace($0, '+', ' '))",
        "mask(=string) -> string": r"""regexp_replace(regexp_replace(regexp_replace($0,
            '\p{Lu}', 'X', 'g'), '\p{Ll}', 'x', 'g'), '\p{Nd}', 'n', 'g')""",
    }
)


@define("length len char_length character_length(any)")
def _length(context: Context, value: Value) -> Value:
    if value.type.children:
        raise QueryError(f"length() takes a string, not {value.type}")
    return typed(f"octet_length({value})" if value.type == BINARY else f"length({cast(value, STRING, context)})", INT)


@define("elt(int, string, string*)")
def _elt(context: Context, index: Value, *options: Value) -> Value:
    return call(
        "element_at", context, call("array", context, *options), typed(fill("if($0 < 1, 1 << 30, $0)", index), INT)
    )


@define("substr substring(string, int, int?)")
def _substring(context: Context, text: Value, start: Value, count: Value | None = None) -> Value:
    count = count or integer(2**31 - 1)
    if (start.constant or 0) > 0 and (count.constant or 0) > 0:
        return Value(f"substr({text}, {start}, {count})", STRING)
    return Value(fill(f"if($1 IS NULL OR $2 IS NULL, NULL, {_SUBSTRING})", text, start, count), STRING)


@define("concat ||(any*)")
def _concat(context: Context, *parts: Value) -> Value:
    if any(part.type.kind == "array" for part in parts):
        arrays = unify(parts, context)
        places = [f"${index}" for index in range(len(arrays))]
        missing = " OR ".join(f"{place} IS NULL" for place in places)
        return Value(fill(f"if({missing}, NULL, flatten([{listed(places)}]))", *arrays), arrays[0].type)
    if any(part.type.children for part in parts):
        raise QueryError("concat() takes strings or arrays")
    result = BINARY if parts and all(part.type == BINARY for part in parts) else STRING
    return Value(f"({' || '.join(cast(part, result, context).sql for part in parts or [string('')])})", result)


@define("concat_ws(string, any*)")
def _concat_ws(context: Context, separator: Value, *parts: Value) -> Value:
    if any(part.type.holds("map", "struct") for part in parts):
        raise QueryError("concat_ws() takes strings or arrays of them")
    if parts and not any(part.type.kind == "array" for part in parts):
        return Value(f"concat_ws({separator}, {listed(cast(part, STRING, context) for part in parts)})", STRING)
    arrays = [part if part.type.kind == "array" else call("array", context, part) for part in parts]
    flat = f"flatten([{listed(cast(each, array_of(STRING), context) for each in arrays)}])"
    return call("array_join", context, typed(flat, array_of(STRING)), separator)


@define("hex(any)")
def _hex(context: Context, value: Value) -> Value:
    target = BIGINT if value.type.is_number else BINARY if value.type == BINARY else STRING
    return Value(f"hex({cast(value, target, context)})", STRING)


@define("sha2(binary, int!)")
def _sha2(context: Context, data: Value, bits: Value) -> Value:
    if bits.constant not in (0, 256):
        raise UnsupportedError(f"sha2() with {bits.constant} bits is not supported")
    return Value(f"sha256({data})", STRING)


@define("format_string printf(string!, any*)")
def _format_string(context: Context, layout: Value, *values: Value) -> Value:
    pieces, remaining = [], list(values)
    for index, piece in enumerate(re.split(r"(%[^a-zA-Z%]*[a-zA-Z%])", layout.constant)):
        if index % 2 == 0 or piece == "%%":
            pieces.append(quote(piece.replace("%%", "%")))
        elif remaining:
            pieces.append(f"coalesce({_format_one(context, piece, remaining.pop(0))}, 'null')")
        else:
            raise QueryError(f"format_string() has no value for {piece}")
    return Value(f"({' || '.join(pieces)})", STRING)


def _format_one(context: Context, specifier: str, value: Value) -> str:
    if re.fullmatch(r"%-?\d*s", specifier) and (value.type.is_number or value.type in (STRING, BOOLEAN)):
        return f"printf('{specifier}', coalesce({cast(value, STRING, context)}, 'null'))"
    if re.fullmatch(r"%(,|[+-]?\d*)d", specifier) and value.type.is_integer:
        width = re.sub(r"[,+d]|(?<=%)0", "", specifier)
        return f"coalesce(printf('{specifier}', {value}), printf('{width}s', 'null'))"
    if (found := re.fullmatch(r"%,?(?:\.(\d))?f", specifier)) and value.type.is_float:
        places = int(found[1] or 6)
        rounded = cast(Value("abs($0)", value.type), decimal(38, places), context)
        text = fill(f"if(signbit($0), '-', '') || {call('format_number', context, rounded, integer(places))}", value)
        shown = text if "," in specifier else f"replace({text}, ',', '')"
        return f"coalesce({shown}, left('null', {places if found[1] else 4}))"
    raise UnsupportedError(f"{specifier} for a {value.type} in format_string() is not supported")

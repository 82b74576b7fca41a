"""Mathematics and rounding."""

import re
from functools import partial

from dashboard_monitor.errors import QueryError, UnsupportedError

from .. import decimals
from ..casts import cast
from ..datatypes import (
    BIGINT,
    DOUBLE,
    FLOAT,
    STRING,
    VOID,
    Type,
    as_decimal,
    decimal,
)
from ..rendering import to_text
from ..values import Context, Value, fill, integer, quote, typed
from .registry import define, define_templates

_NAN = "CAST('NaN' AS DOUBLE)"

define_templates(
    {
        "abs(number) -> T": "abs($0)",
        "abs(months) -> T": "abs($0)",
        "abs(micros) -> T": "abs($0)",
        "sign signum(double) -> double": "if(isnan($0), $0, sign($0))",
        "sqrt(double) -> double": f"if($0 < 0, {_NAN}, sqrt($0))",
        "pow power(double, double) -> double": "if($0 = 0 AND $1 < 0, CAST('inf' AS DOUBLE), pow($0, $1))",
        "ln log(double) -> double": "if($0 > 0, ln($0), NULL)",
        "log(double, double) -> double": """CASE WHEN $0 <= 0 OR $1 <= 0 THEN NULL
            WHEN $0 = 1 THEN ln($1) * CAST('inf' AS DOUBLE) ELSE ln($1) / ln($0) END""",
        "log2(double) -> double": "if($0 > 0, ln($0) / ln(2), NULL)",
        "log10(double) -> double": "if($0 > 0, log10($0), NULL)",
        "log1p(double) -> double": "CASE WHEN abs($0) < 1e-6 THEN $0 - $0 * $0 / 2 WHEN $0 > -1 THEN ln(1 + $0) END",
        "expm1(double) -> double": "if(abs($0) < 1e-6, $0 + $0 * $0 / 2, exp($0) - 1)",
        "hypot(double, double) -> double": "sqrt($0 * $0 + $1 * $1)",
        "atan2(double, double) -> double": "atan2($0, $1)",
        "rint(double) -> double": "if(abs($0 - trunc($0)) = 0.5, 2 * round($0 / 2), round($0))",
        "cot(double) -> double": "if($0 = 0, CAST('inf' AS DOUBLE), 1 / tan($0))",
        "pi() -> double": "pi()",
        "e() -> double": "exp(1)",
        "factorial(int) -> bigint": "if($0 BETWEEN 0 AND 20, factorial($0), NULL)",
        "bit_count(integer) -> int": "bit_count(CAST($0 AS BIGINT))",
        "bin(bigint) -> string": "bin($0)",
        "width_bucket(double, double, double, bigint) -> bigint": """CASE
            WHEN $3 <= 0 OR $1 = $2 OR isnan($0) OR NOT isfinite($1) OR NOT isfinite($2) THEN NULL
            WHEN $0 + $1 + $2 + $3 IS NULL THEN NULL
            WHEN if($1 < $2, $0 < $1, $0 > $1) THEN 0
            WHEN if($1 < $2, $0 >= $2, $0 <= $2) THEN $3 + 1
            ELSE floor($3 * ($0 - $1) / ($2 - $1)) + 1 END""",
        **{f"{name}(double) -> double": f"{name}($0)" for name in ("exp", "cbrt", "atan", "degrees", "radians")},
        **{f"{name}(double) -> double": f"{name}($0)" for name in ("sinh", "cosh", "tanh")},
        **{f"{name}(double) -> double": f"if(isinf($0), {_NAN}, {name}($0))" for name in ("sin", "cos", "tan")},
        **{f"{name}(double) -> double": f"if(abs($0) > 1, {_NAN}, {name}($0))" for name in ("asin", "acos")},
    }
)


def _rounded_type(of: Type, places: int) -> Type:
    whole = of.precision - of.scale + 1
    return (
        decimal(max(whole, 1 - places), 0)
        if places < 0
        else decimal(whole + min(of.scale, places), min(of.scale, places))
    )


def _round_exactly(value: Value, places: int, rule: str) -> str:
    """`rule` says, of the kept digits $0, the dropped ones $1 and their unit $2, how much to add to the kept."""
    scale = value.type.scale
    if places >= scale:
        return value.sql
    unit, digits = 10 ** (scale - places), decimals.unscaled(value)
    kept = fill(fill(f"($0 + {rule})", f"($0 // {unit})", f"($0 % {unit})", unit), digits)
    return decimals.scaled(kept, places) if places > 0 else f"({kept} * {10**-places})"


def _round(to_even: bool, context: Context, value: Value, places: Value | None = None) -> Value:
    count = places.constant if places else 0
    if value.type.is_float:
        return typed(decimals.round_double(typed(value, DOUBLE), count, to_even=to_even), value.type)
    result = value.type if value.type.is_integer else _rounded_type(value.type, count)
    if count >= 0 and not to_even:
        return typed(value, result)
    rises = "abs($1) * 2 + abs($0) % 2 > $2" if to_even else "abs($1) * 2 >= $2"
    return typed(_round_exactly(value, count, f"if({rises}, sign($1), 0)"), result)


def _round_towards(direction: str, context: Context, value: Value, places: Value | None = None) -> Value:
    if places is None and value.type.is_float:
        return typed(fill(f"if(isnan($0), 0, {direction}($0))", value), BIGINT)
    if places is None and value.type.is_integer:
        return typed(value, BIGINT)
    if places is None:
        return typed(f"{direction}({value})", _rounded_type(value.type, 0) if value.type.scale else value.type)
    exact = cast(
        value, {DOUBLE: decimal(30, 15), FLOAT: decimal(14, 7)}.get(value.type, as_decimal(value.type)), context
    )
    rule = "if($1 > 0, 1, 0)" if direction == "ceil" else "if($1 < 0, -1, 0)"
    return typed(_round_exactly(exact, places.constant, rule), _rounded_type(exact.type, places.constant))


define("round(number, int!?)")(partial(_round, False))
define("bround(number, int!?)")(partial(_round, True))
define("ceil ceiling(number, int!?)")(partial(_round_towards, "ceil"))
define("floor(number, int!?)")(partial(_round_towards, "floor"))


@define("format_number(any, any!)")
def _format_number(context: Context, value: Value, layout: Value) -> Value:
    if value.type == VOID:
        return cast(value, STRING, context)
    if not value.type.is_number or not (layout.type.is_integer or layout.type == STRING):
        raise QueryError(f"format_number() cannot take {value.type} and {layout.type}")
    if layout.type.is_integer and layout.constant < 0:
        return typed("NULL", STRING)
    pattern = layout.constant if layout.type == STRING else "#,##0." + "0" * layout.constant
    found = re.fullmatch(r"([$€£ ]*)((?:[#,]*,)?)(#*0?)(?:\.(0*)(#*))?(%?)", pattern)
    if not found or not found[3] or (found[2] and len(found[3]) != 3):
        raise UnsupportedError(f"the number format {pattern!r} is not supported")
    prefix, grouped, whole, required, optional, percent = found.groups("")
    if percent:
        value = (
            Value(f"({value} * 100)", DOUBLE)
            if value.type.is_float
            else decimals.calculate("*", typed(value, as_decimal(value.type)), typed(100, decimal(3, 0)))
        )
    text = _fixed_point(context, Value("abs($0)", value.type), len(required + optional))
    text = rf"rtrim(regexp_replace({text}, '(\.\d{{{len(required)}}}\d*?)0*$', '\1'), '.')" if optional else text
    if grouped:
        text = fill(r"format('{:,}', CAST(split_part($0, '.', 1) AS HUGEINT)) || regexp_extract($0, '\..*')", text)
    if required and not whole.endswith("0"):
        text = rf"regexp_replace({text}, '^0\.', '.')"
    signed = f"if(signbit($0), '-', '') || {quote(prefix)} || if(isinf($0), '∞', {text}) || '{percent}'"
    return Value(fill(f"if(isnan($0), 'NaN', {signed})", value), STRING)


def _fixed_point(context: Context, value: Value, places: int) -> str:
    if value.type.is_float:
        return f"printf('%.{places}f', {typed(value, DOUBLE)})"
    rounded = _round(True, context, typed(value, as_decimal(value.type)), integer(places))
    return to_text(typed(rounded, decimal(38, places)))

"""Decimal arithmetic with Spark's result types, rounded half up."""

from dashboard_monitor.errors import UnsupportedError

from .datatypes import MAX_PRECISION, Type, decimal
from .values import Value, fill, typed

_LEAST_SCALE = 6
_ROOMY_SCALE = 20  # beyond it, 38 digits leave too little room before the point


def result_type(operator: str, left: Type, right: Type) -> Type:
    wholes, scale = (left.precision - left.scale, right.precision - right.scale), max(left.scale, right.scale)
    match operator:
        case "+" | "-":
            whole = max(wholes) + 1
        case "*":
            whole, scale = sum(wholes) + 1, left.scale + right.scale
        case "/":
            whole, scale = wholes[0] + right.scale, max(_LEAST_SCALE, left.scale + right.precision + 1)
        case _:
            whole = min(wholes)
    if whole + scale > MAX_PRECISION:  # the fraction gives way, down to a point
        scale = max(MAX_PRECISION - whole, min(scale, _LEAST_SCALE))
    return decimal(whole + scale, scale)


def calculate(operator: str, left: Value, right: Value) -> Value:
    result = result_type(operator, left.type, right.type)
    if operator == "/":
        return _divide_quickly(left, right, result)
    if operator == "*":
        return _multiply(left, right, result)
    scale = min(max(left.type.scale, right.type.scale), max(result.scale + 1, _ROOMY_SCALE))
    both = decimal(max(each.type.precision - each.type.scale for each in (left, right)) + 1 + scale, scale)
    return typed(f"{typed(left, both)} {operator} {typed(right, both)}", result)


def _divide_quickly(left: Value, right: Value, result: Type) -> Value:
    """decimal_division is several times faster but rounds half to even. Only a very even divisor can give a half."""
    a, b = left.type, right.type
    if a.precision - a.scale + b.scale + result.scale > MAX_PRECISION or b.precision + b.scale > 20:
        return divide(left, right, result)
    divisor, twos = Value("$1", b), 2 ** (result.scale + b.scale - a.scale + 1)
    quick = typed(f"decimal_division($0, $1, {result.scale})", result)
    exact = divide(Value("$0", a), divisor, result)
    return Value(fill(f"if({unscaled(divisor)} % {twos} = 0, {exact}, {quick})", left, right), result)


def divide(left: Value, right: Value, result: Type) -> Value:
    """DuckDB would divide in floating point. Whole numbers give one digit to spare, which decides the rounding."""
    scale = result.scale + 1
    shift = scale + right.type.scale - left.type.scale
    if max(scale, shift) > MAX_PRECISION:
        raise UnsupportedError(f"dividing {left.type} by {right.type} is not supported")
    quotient = f"{unscaled(left)} * {10 ** max(shift, 0)} // ({unscaled(right)} * {10 ** max(-shift, 0)})"
    return typed(scaled(quotient, scale), result)


def unscaled(value: Value) -> str:
    """Its digits without the point."""
    of = value.type
    if of.scale > _LEAST_SCALE and of.precision + of.scale > MAX_PRECISION:
        return f"CAST(replace(CAST({value} AS VARCHAR), '.', '') AS HUGEINT)"
    if of.scale:
        return f"CAST({typed(value, decimal(of.precision + of.scale + 1, of.scale))} * {10**of.scale} AS HUGEINT)"
    return f"CAST({value} AS HUGEINT)"


def scaled(digits: str, scale: int) -> str:
    return f"(CAST({digits} AS DECIMAL(38,0)) * CAST('1e-{scale}' AS DECIMAL(38,{scale})))"


def _multiply(left: Value, right: Value, result: Type) -> Value:
    scale = left.type.scale + right.type.scale
    if scale == result.scale or scale <= _ROOMY_SCALE:
        return typed(f"{typed(left, decimal(result.precision, left.type.scale))} * {right}", result)
    if result.scale >= 18:
        if scale > MAX_PRECISION - 4:
            raise UnsupportedError(f"multiplying {left.type} by {right.type} is not supported")
        return typed(f"{typed(left, decimal(38, left.type.scale))} * {right}", result)
    # Two decimal(38,18) values, as in billing tables, overflow at 100. Their parts do not.
    term = decimal(38, 18)
    whole = [f"CAST(trunc(${index}) AS DECIMAL(38,0))" for index in (0, 1)]
    fraction = [typed(f"${index} - trunc(${index})", term) for index in (0, 1)]
    products = f"{whole[0]} * {typed('$1', term)} + {fraction[0]} * {whole[1]}"
    return typed(fill(f"({products} + {typed(f'{fraction[0]} * {fraction[1]}', term)})", left, right), result)


def round_double(number: object, places: int, *, to_even: bool = False) -> str:
    """Spark rounds the printed digits. They reach a half just when the value reaches the double nearest to it."""
    up, down = ("*", "/") if places >= 0 else ("/", "*")
    power = f"1e{abs(places)}"
    kept = f"floor(abs($0) {up} {power})"
    half = f"({kept} + 0.5) {down} {power}"
    rises = f"abs($0) > {half} OR abs($0) = {half} AND {kept} % 2 = 1" if to_even else f"abs($0) >= {half}"
    rounded = f"sign($0) * ({kept} + CAST({rises} AS INT)) {down} {power} + 0"
    return fill(f"if(abs($0) {up} {power} < 4e15, {rounded}, $0)", number)

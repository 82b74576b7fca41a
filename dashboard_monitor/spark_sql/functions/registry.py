"""The allow-list of functions and operators, each under a signature such as `lpad(string, int) -> string`.

A parameter is a type, to which its argument is cast, or one of these:

    any, array, map, struct, lambda    taken as it is
    number, integer                    any such type; a string becomes a double or a bigint
    =string                            only that type, with no cast
    T, array<T>                        every T of a call becomes their common type

It may end in `!` if it has to be a constant, then in `?` if it is optional or `*` if it repeats.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from dashboard_monitor.errors import QueryError, UnsupportedError

from ..casts import cast
from ..coercion import casts_implicitly, common_type
from ..datatypes import BIGINT, DOUBLE, INT, STRING, VOID, Type, array_of
from ..values import Context, Value, fill, listed, typed

_NEVER_PARSES_STRINGS = {"greatest", "least", "array_contains", "array_position", "array_remove"}

Builder = TypeVar("Builder", bound=Callable[..., Any])
Fold = Callable[[int, Value], Value]
"""Given an argument and its position, the same with its constant worked out."""


@dataclass(frozen=True)
class Overload:
    parameters: tuple[str, ...]
    build: Callable[..., Any]

    def parameters_for(self, count: int) -> list[str] | None:
        required = sum(parameter[-1] not in "?*" for parameter in self.parameters)
        repeats = bool(self.parameters) and self.parameters[-1].endswith("*")
        if count < required or (count > len(self.parameters) and not repeats):
            return None
        return [self.parameters[min(index, len(self.parameters) - 1)].rstrip("?*") for index in range(count)]


class Registry:
    def __init__(self) -> None:
        self._overloads: dict[str, list[Overload]] = defaultdict(list)

    def __contains__(self, name: str) -> bool:
        return name in self._overloads

    def define(self, signature: str) -> Callable[[Builder], Builder]:
        """Register a function of a context and the arguments. Names are separated by spaces."""
        names, _, parameters = signature.removesuffix(")").partition("(")

        def register(build: Builder) -> Builder:
            for name in names.split():
                self._overloads[name].append(Overload(tuple(re.findall(r"[^, ]+", parameters)), build))
            return build

        return register

    def define_templates(self, templates: Mapping[str, str]) -> None:
        """Register SQL in which $0 is the first argument, and $fail is bad input's outcome."""
        for signature, template in templates.items():
            call, result = signature.split(" -> ")
            self.define(call)(_template_builder(call, template, result))

    def call(self, name: str, context: Context, arguments: Sequence[Value], fold: Fold | None = None) -> Any:
        if name not in self:
            raise UnsupportedError(f"the function {name}() is not supported")
        for overload in self._overloads[name]:
            parameters = overload.parameters_for(len(arguments))
            if parameters is not None and all(map(_accepts, parameters, arguments)):
                return overload.build(context, *_coerced(name, parameters, arguments, context, fold))
        # Spark may have a form that is not listed here, so this is a refusal and no verdict on the query.
        raise UnsupportedError(f"{name}({listed(argument.type for argument in arguments)}) is not supported")


SCALARS, AGGREGATES, WINDOW_FUNCTIONS, GENERATORS = Registry(), Registry(), Registry(), Registry()
define, define_templates = SCALARS.define, SCALARS.define_templates


def call(name: str, context: Context, *arguments: Value) -> Value:
    """A scalar function or operator."""
    result: Value = SCALARS.call(name, context, arguments)
    return result


def named_type(name: str, variable: Type = VOID) -> Type:
    if name.startswith("array<"):
        return array_of(named_type(name[6:-1], variable))
    return variable if name == "T" else Type(name)


def _accepts(parameter: str, argument: Value) -> bool:
    given = argument.type
    match parameter.removesuffix("!"):
        case "lambda" | "map" | "struct" | "months" | "micros" | "variant" | "array" as kind:
            return given.kind == kind
        case "any" | "T":
            return given.kind != "lambda"
        case "array<T>":
            return given.kind in ("array", "void")
        case "number":
            return given.is_number or given in (STRING, VOID)
        case "integer":
            return given.is_integer or given in (STRING, VOID)
        case name if name.startswith("="):
            return given.kind in (name[1:], "void")
        case name:
            return given.kind != "lambda" and casts_implicitly(given, named_type(name))


def _coerced(
    name: str, parameters: list[str], arguments: Sequence[Value], context: Context, fold: Fold | None
) -> list[Value]:
    pairs = list(zip(parameters, arguments, strict=True))
    bound = [a.type.element if p != "T" and a.type.children else a.type for p, a in pairs if "T" in p]
    variable = common_type(bound, context)
    if name in _NEVER_PARSES_STRINGS and variable != STRING and any(each == STRING for each in bound):
        raise QueryError(f"{name}() cannot mix string and {variable}")
    if name == "array_contains" and VOID in (each.type for each in arguments):
        raise QueryError(f"{name}() does not take a NULL that has no type")
    coerced = []
    for index, (parameter, argument) in enumerate(pairs):
        match parameter.removesuffix("!"):
            case "any" | "lambda" | "array" | "map" | "struct" | "months" | "micros":
                target = argument.type
            case "number":
                target = argument.type if argument.type.is_number else DOUBLE
            case "integer":
                target = {STRING: BIGINT, VOID: INT}.get(argument.type, argument.type)
            case other:
                target = named_type(other.removeprefix("="), variable)
        value = cast(argument, target, context)
        if parameter.endswith("!") and value.constant is None:
            value = fold(index, value) if fold else value
            if value.constant is None:
                raise UnsupportedError(f"{name}() is not supported unless argument {index + 1} is a constant")
        coerced.append(value)
    return coerced


def _template_builder(signature: str, template: str, result: str) -> Callable[..., Value]:
    name, _, parameters = signature.partition("(")

    def build(context: Context, *arguments: Value) -> Value:
        variable = arguments[0].type if arguments else VOID
        of = named_type(result, variable.element if parameters.startswith("array") else variable)
        failure = context.fail(f"{name.split()[0]}() was given a value out of range", of)
        sql = fill(template.replace("$fail", failure), *arguments)
        return typed(sql, of) if of.is_number or of.kind == "date" else Value(f"({sql})", of)

    return build

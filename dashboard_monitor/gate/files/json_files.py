"""Reading the objects of a JSON file, which may be one array, one a line, or simply one after another."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from dashboard_monitor.gate.files.sheets import Sheet

NESTED, NUMBER, BOOLEAN, TEXT = "nested", "number", "boolean", "text"

_SPACE = re.compile(r"\s*")


class _Number(str):
    """As it was written, with all its digits."""


class _Object(list[tuple[str, Any]]):
    """Its pairs, so that a repeated key is seen."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Object, parse_int=_Number, parse_float=_Number, parse_constant=_Number)
_KINDS = {_Object: NESTED, list: NESTED, _Number: NUMBER, bool: BOOLEAN, str: TEXT}


class _MisfitError(Exception):
    pass


@dataclass
class Shapes:
    """What has been seen inside a table's nested values, by path in lower case. The engine would hide a difference."""

    free: Collection[str]
    """The columns that are kept as JSON text, and so may hold anything."""
    _keys: dict[tuple[str, ...], str] = field(default_factory=dict)
    _types: dict[tuple[str, ...], type] = field(default_factory=dict)

    def text(self, value: object, path: tuple[str, ...]) -> str:
        is_checked = path[0] not in self.free
        kind = type(value)
        if is_checked and path[1:] and value is not None and self._types.setdefault(path, kind) is not kind:
            fix = "correct it, or declare the column a string under the table's `columns`"
            raise _MisfitError(f"{'.'.join(path)} holds another kind of value than it did before: {fix}")
        if isinstance(value, _Object):
            pairs: dict[str, str] = {}
            for key, item in value:
                inner = (*path, key.lower())
                if key in pairs or (is_checked and self._keys.setdefault(inner, key) != key):
                    raise _MisfitError(f"it has the key {key} twice, or in two letter cases")
                pairs[key] = f"{json.dumps(key, ensure_ascii=False)}:{self.text(item, inner)}"
            return f"{{{','.join(pairs.values())}}}"
        if isinstance(value, list):
            return f"[{','.join(self.text(item, (*path, '[]')) for item in value)}]"
        return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)


def read_json(sheet: Sheet, shapes: Shapes) -> list[tuple[int, list[str | None]]]:
    """Each object's line, and its values as text, under the columns that it gives `sheet`."""
    names: dict[str, str] = {}
    rows = []
    for line, found in _values(sheet):
        if not isinstance(found, _Object):
            raise sheet.refusal("it is not an object, so it has no columns", line)
        row: dict[str, str | None] = {}
        for key, value in found:
            if not (name := key.lower()):
                raise sheet.refusal("a key is empty, so it names no column", line)
            if name in row:
                raise sheet.refusal("the object has this key twice, or in two letter cases", line, key)
            names.setdefault(name, key)
            kinds = sheet.kinds.setdefault(name, set())
            if value is not None:
                kinds.add(_KINDS[type(value)])
            try:
                row[name] = value if value is None or isinstance(value, str) else shapes.text(value, (name,))
            except _MisfitError as error:
                raise sheet.refusal(str(error), line, key) from None
        rows.append((line, row))
    sheet.columns = list(names.values())
    return [(line, [row.get(name) for name in names]) for line, row in rows]


def _values(sheet: Sheet) -> Iterator[tuple[int, object]]:
    with sheet.text() as stream:
        text = stream.read()
    if not text.strip():
        raise sheet.refusal("the file is empty")
    line, counted = 1, 0
    try:
        for start, value in _located(text):
            line, counted = line + text.count("\n", counted, start), start
            yield line, value
    except json.JSONDecodeError as error:
        rest = text[error.pos :]
        causes = {"//": "a comment", "/*": "a comment", "```": "a Markdown code fence", ",": "a stray comma"}
        cause = next((f"{name} is not JSON" for mark, name in causes.items() if rest.startswith(mark)), error.msg)
        if rest.startswith(("]", "}")) and text[: error.pos].rstrip().endswith(","):
            cause = "a comma after the last item is not JSON"
        raise sheet.refusal(f"it is not valid at character {error.colno}: {cause}", error.lineno) from None


def _located(text: str) -> Iterator[tuple[int, object]]:
    """Each value and where it starts. An outer array is taken apart."""

    def after_space(start: int) -> int:
        return _SPACE.match(text, start).end()  # type: ignore[union-attr]

    at = after_space(0)
    while at < len(text):
        value, end = _DECODER.raw_decode(text, at)
        if type(value) is list:
            for item in value:
                at = after_space(at + 1)
                yield at, item
                at = after_space(_DECODER.raw_decode(text, at)[1])
        else:
            yield at, value
        at = after_space(end)

"""What a file holds before its columns have types, and how a file is refused."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from dashboard_monitor.errors import QueryError


class FileError(QueryError):
    """A file does not fit. `reason` quotes no value that may be hidden."""

    def __init__(self, file: str, reason: str, line: int | None = None, column: str | None = None, unit: str = "line"):
        place = [file, *([f"{unit} {line}"] if line else []), *([f"column {column}"] if column else [])]
        super().__init__(f"{', '.join(place)}: {reason}")


@dataclass
class Sheet:
    path: Path
    name: str
    """Its path from the project's folder."""
    columns: list[str] = field(default_factory=list)
    kinds: dict[str, set[str]] = field(default_factory=dict)
    """What the format itself says of each column's values, by its name in lower case. A CSV says nothing."""
    unit: str = "line"
    """What its rows are counted in."""

    def refusal(self, reason: str, line: int | None = None, column: str | None = None) -> FileError:
        return FileError(self.name, reason, line, column, self.unit)

    @contextmanager
    def text(self, encoding: str | None = None) -> Iterator[TextIO]:
        """With any kind of line end, and UTF-8 unless told otherwise."""
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rt", encoding=encoding or "utf-8-sig") as stream:
                yield stream
        except UnicodeError:
            fix = "save it as UTF-8 or, for a CSV, set `encoding` under the table's `csv`"
            raise self.refusal(f"it is not {encoding or 'UTF-8'} text: {fix}") from None
        except (OSError, EOFError, zlib.error) as error:
            raise self.refusal(f"it cannot be read: {error}") from None

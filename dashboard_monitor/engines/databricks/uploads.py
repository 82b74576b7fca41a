"""Putting local files where a warehouse can read them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from dashboard_monitor.engines.databricks.quoting import dotted
from dashboard_monitor.engines.databricks.statements import Statements
from dashboard_monitor.engines.databricks.workspace import MissingError, asking, workspace_client
from dashboard_monitor.errors import EngineError

VOLUME = "dashboard_monitor_uploads"


@contextmanager
def uploaded(statements: Statements, schema: str, files: Sequence[Path]) -> Iterator[str]:
    """A folder of their own in a volume of `catalog.schema`, for as long as the block lasts."""
    api = workspace_client(statements.settings).files

    def upload(file: Path, path: str) -> None:
        with asking(f"uploading {file}"), file.open("rb") as content:
            api.upload(path, content, overwrite=True)

    folder, sent = f"/Volumes/{schema.replace('.', '/')}/{VOLUME}/{uuid4().hex}", []
    try:
        for number, file in enumerate(files):
            # Numbered, as two may share a name, and Spark skips one that starts with a dot or an underscore.
            path = f"{folder}/{number}"
            try:
                upload(file, path)
            except MissingError:
                statements.create(schema, f"CREATE VOLUME IF NOT EXISTS {dotted(f'{schema}.{VOLUME}')}")
                upload(file, path)
            sent.append(path)
        yield folder
    finally:
        with suppress(EngineError), asking("clearing the uploads"):
            for path in sent:
                api.delete(path)
            api.delete_directory(folder)

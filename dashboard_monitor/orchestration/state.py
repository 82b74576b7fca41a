"""The cache, kept in Dagster's own state, so that a code location with an empty disk still has its whole graph."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import dagster as dg
from dagster._core.definitions.definitions_load_context import DefinitionsLoadContext, DefinitionsLoadType
from dagster._core.storage.defs_state.base import DefsStateStorage

from dashboard_monitor.project.cache import packed_cache, unpack_cache
from dashboard_monitor.project.folder import Project


def loaded_state(project: Project) -> dict[str, str]:
    """A run gets what the code server had, so that both see one graph."""
    context, storage, key = DefinitionsLoadContext.get(), DefsStateStorage.get(), _key(project)
    text = context.reconstruction_metadata.get(key) if context.load_type is DefinitionsLoadType.RECONSTRUCTION else None
    text = text or (storage and _stored(project, storage)) or json.dumps(packed_cache(project))
    context.add_to_pending_reconstruction_metadata(key, text)
    return dict(json.loads(text))


def save_state(project: Project, instance: dg.DagsterInstance) -> None:
    storage, text = instance.defs_state_storage, json.dumps(packed_cache(project))
    try:
        if storage and text != _stored(project, storage):
            with TemporaryDirectory() as folder:
                (file := Path(folder, "state")).write_text(text, "utf-8")
                storage.upload_state_from_path(_key(project), str(uuid4()), file)
    except OSError as error:  # the graph is not worth a night
        dg.get_dagster_logger().warning(f"Dagster's defs_state_storage could not be written: {error}")


@contextmanager
def as_seen_in(project: Project, state: Mapping[str, str]) -> Iterator[Project]:
    with TemporaryDirectory() as folder:
        seen = replace(project, cache_folder=Path(folder))
        unpack_cache(seen, state)
        yield seen


def _key(project: Project) -> str:
    return f"dashboard_monitor[{project.name}]"


def _stored(project: Project, storage: DefsStateStorage) -> str | None:
    if not (version := storage.get_latest_version(_key(project))):
        return None
    with TemporaryDirectory() as folder:
        try:
            storage.download_state_to_path(_key(project), version, file := Path(folder, "state"))
        except ValueError as error:
            dg.get_dagster_logger().warning(f"Dagster's defs_state_storage is not shared with this process: {error}")
            return None
        return file.read_text("utf-8")

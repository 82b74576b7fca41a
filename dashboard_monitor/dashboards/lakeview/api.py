"""Finding dashboards in the workspace, and fetching what the Lakeview API tells of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from databricks.sdk.service.dashboards import LifecycleState, PublishedDashboard
from databricks.sdk.service.workspace import ObjectType

from dashboard_monitor.engines.databricks.workspace import MissingError, asking, workspace_client
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.connections import DashboardSource, DatabricksSettings

_PAGE_SIZE = 100
# Publishing from the editor saves the draft too, and the two times come from different clocks.
_ONE_ACTION = timedelta(seconds=2)


@dataclass(frozen=True)
class Fetched:
    name: str
    draft: str
    """The API has no other definition to give."""
    revision: str | None
    """When it was last published, if ever."""
    is_edited: bool
    """Whether the draft has been saved since. A rename is a save too."""
    renamed_at: str | None
    """When the draft was last saved, if it has been renamed since it was published."""


class Lakeview:
    def __init__(self, settings: DatabricksSettings) -> None:
        self._client = workspace_client(settings)

    def find(self, source: DashboardSource) -> list[str]:
        """The ids of the dashboards that `source` stands for."""
        if source.id:
            return [source.id]
        if source.folder:
            with asking(f"the folder {source.folder}"):
                found = list(self._under(source.folder))
            if not found:
                raise MissingError(f"the folder {source.folder} holds no dashboard that these credentials can see")
            return found
        named = [identity for identity, name in self._names.items() if name == source.name]
        if len(named) > 1:
            raise InputError(f"{len(named)} dashboards are named {source.name}: give an id ({', '.join(named)})")
        if not named:
            raise MissingError(f"no dashboard that these credentials can see is named {source.name}")
        return named

    def fetch(self, identity: str) -> Fetched:
        what = f"the dashboard {identity}"
        # In this order, an edit between the two calls is seen as unpublished.
        try:
            with asking(what):
                published = self._client.lakeview.get_published(identity)
        except MissingError:
            published = PublishedDashboard()
        with asking(what):
            draft = self._client.lakeview.get(identity)
        if draft.lifecycle_state is LifecycleState.TRASHED:
            raise MissingError(f"{what} is in the trash")
        saved, revision = draft.update_time, published.revision_create_time
        agree = revision and saved and datetime.fromisoformat(saved) <= datetime.fromisoformat(revision) + _ONE_ACTION
        is_renamed = not agree and published.display_name not in (None, draft.display_name)
        name, definition = draft.display_name or identity, draft.serialized_dashboard or ""
        return Fetched(name, definition, revision, is_edited=not agree, renamed_at=saved if is_renamed else None)

    @cached_property
    def _names(self) -> dict[str, str | None]:
        with asking("listing dashboards"):
            return {str(d.dashboard_id): d.display_name for d in self._client.lakeview.list(page_size=_PAGE_SIZE)}

    def _under(self, folder: str) -> Iterator[str]:
        """The Lakeview listing leaves out paths, so this walks the workspace's own."""
        for entry in self._client.workspace.list(folder):
            if entry.object_type is ObjectType.DASHBOARD:
                yield str(entry.resource_id)
            elif entry.object_type in (ObjectType.DIRECTORY, ObjectType.REPO):
                yield from self._under(str(entry.path))

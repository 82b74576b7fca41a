"""A workspace's dashboards as their viewers have them, though the API gives only drafts."""

import json
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from dashboard_monitor.dashboards.lakeview.api import Fetched, Lakeview
from dashboard_monitor.engines.dashboard_cache import Cached, DashboardCache
from dashboard_monitor.engines.databricks.workspace import ForbiddenError, MissingError
from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.definitions import Listing, PublishedDashboard
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.project.connections import DashboardSource, DatabricksSettings
from dashboard_monitor.project.folder import Project

MISSED_FOR = timedelta(days=7)
"""How long a dashboard that vanished from a folder stays a problem. Nothing in monitor.yaml names it."""

_NEVER_PUBLISHED = "It has not been published, so it is not monitored."
_NEVER_SEEN = "Its published version has never been seen, so it is not monitored until it is published again."
_OUTDATED = "It was also published since its definition was last seen, so an older version is being monitored."
_PRESUMED = (
    "It was renamed before its published version was seen, so the draft of that time is monitored in its place, "
    "with any edit that it had, until it is published again."
)


@dataclass
class Look:
    """All by dashboard name."""

    published: list[Cached] = field(default_factory=list)
    drafts: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """Each unpublished definition, and what it keeps the monitor from doing."""
    problems: dict[str, str] = field(default_factory=dict)


class Workspace:
    def __init__(self, project: Project, settings: DatabricksSettings) -> None:
        self._sources = project.settings.live_dashboards
        self._lakeview, self._concurrency = Lakeview(settings), settings.concurrency
        self._cache, self._ledger = DashboardCache(project), project_ledger(project)
        self._cached = {cached.id: cached for cached in self._cache}
        self._listed = {each.dashboard_id: each for each in self._ledger.latest(Listing, ["dashboard_id"])}
        self._look = Look()

    def look(self) -> Look:
        """Also brings the cache up to date. Raises EngineError if the workspace is out of reach."""
        sources = self._find()
        with ThreadPoolExecutor(self._concurrency) as pool:
            fetched = dict(zip(sources, pool.map(self._fetch, sources), strict=True))
        # Those already known go first, so that they keep their names.
        for identity in sorted(sources, key=lambda identity: (identity not in self._listed, identity)):
            found, source = fetched[identity], sources[identity]
            if isinstance(found, Fetched):
                self._take(identity, source, found)
            else:
                known = self._listed.get(identity) or self._cached.get(identity)
                self._look.problems[known.name if known else source.known_as or identity] = found
        self._note_the_missing(sources.keys())
        self._list_the_found()
        return self._look

    def _find(self) -> dict[str, DashboardSource]:
        sources: dict[str, DashboardSource] = {}
        for source in sorted(self._sources, key=lambda source: source.known_as is None):
            try:
                sources = dict.fromkeys(self._lakeview.find(source), source) | sources
            except (MissingError, ForbiddenError, InputError) as error:
                self._look.problems[source.label] = str(error)
        return sources

    def _fetch(self, identity: str) -> Fetched | str:
        try:
            return self._lakeview.fetch(identity)
        except (MissingError, ForbiddenError) as error:
            return str(error)

    def _take(self, identity: str, source: DashboardSource, found: Fetched) -> None:
        kept = self._kept(identity, found)
        # A dashboard keeps its first name, or renaming it would cost it its history.
        name = source.known_as or (kept.name if kept else found.name)
        if name in self._look.drafts or any(name == other.name for other in self._look.published):
            name = f"{name} ({identity})"
        if revision := _revision_shown(found, kept):
            seen = PublishedDashboard(dashboard_id=identity, revision=revision, name=name, definition=found.draft)
            if seen != kept:
                self._ledger.append([seen])
            kept = seen
        if kept is None or found.revision is None:
            self._look.drafts[name] = found.draft, _NEVER_SEEN if found.revision else _NEVER_PUBLISHED
            return
        if _is_later(kept.revision, found.revision):
            self._look.drafts[name] = found.draft, _PRESUMED
        elif not _same(kept.definition, found.draft):
            self._look.drafts[name] = found.draft, None if kept.revision == found.revision else _OUTDATED
        cached = Cached(
            id=identity,
            name=name,
            source=source.label,
            revision=kept.revision,
            definition=kept.definition,
        )
        self._cache.put(cached)
        self._look.published.append(cached)

    def _kept(self, identity: str, found: Fetched) -> PublishedDashboard | None:
        """The ledger outlasts the cache, and knows what runs on other machines have seen."""
        cached = self._cached.get(identity)
        if cached and found.revision and not _is_later(found.revision, cached.revision):
            return PublishedDashboard(
                dashboard_id=identity,
                revision=cached.revision,
                name=cached.name,
                definition=cached.definition,
            )
        versions = self._ledger.select(PublishedDashboard, dashboard_id=identity) if found.revision else []
        return max(versions, key=lambda version: datetime.fromisoformat(version.revision), default=None)

    def _list_the_found(self) -> None:
        listed = {(each.dashboard_id, each.name, each.source) for each in self._listed.values() if not each.is_gone}
        self._ledger.append(
            Listing(dashboard_id=each.id, name=each.name, source=each.source, recorded_at=utc_now())
            for each in self._look.published
            if (each.id, each.name, each.source) not in listed
        )

    def _note_the_missing(self, found: Collection[str]) -> None:
        """Those of a source that could not be read are not known to have gone."""
        unread, folders, now = set(self._look.problems), {source.folder for source in self._sources}, utc_now()
        for listing in self._listed.values():
            if listing.dashboard_id in found or listing.source in unread:
                continue
            if not listing.is_gone:
                listing = replace(listing, is_gone=True, recorded_at=now)
                self._ledger.append([listing])
            if listing.source in folders and now - listing.recorded_at <= MISSED_FOR:
                self._look.problems[listing.name] = f"it has been deleted, hidden or moved from {listing.source}"
        for cached in self._cached.values():
            if cached.id not in found and cached.source not in unread:
                self._cache.forget(cached)


def _revision_shown(found: Fetched, kept: PublishedDashboard | None) -> str | None:
    """The revision to keep the draft as, if any. One that is only presumed has the rename's time, not the publish's."""
    if found.revision is None or not found.is_edited:
        return found.revision
    return found.renamed_at if kept is None or _is_later(found.revision, kept.revision) else None


def _is_later(one: str, other: str) -> bool:
    return datetime.fromisoformat(one) > datetime.fromisoformat(other)


def _same(one: str, other: str) -> bool:
    try:
        return bool(json.loads(one) == json.loads(other))
    except ValueError:
        return one == other

"""Running the demo's nights through the same jobs as any project's."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.sender import Effort
from dashboard_monitor.alerts.sending import send_notices
from dashboard_monitor.demo.feed import Feed, real_feed
from dashboard_monitor.demo.folder import TEMPLATE, lay_out
from dashboard_monitor.demo.story import EPISODES, HISTORY, NIGHTS, STORM, Episode
from dashboard_monitor.errors import EngineError
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.ledger.nights import flags_between
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.lineage.tables import load_medallion
from dashboard_monitor.model.wording import counted
from dashboard_monitor.night.accepting import accept_incident
from dashboard_monitor.night.history import read_flagged_days
from dashboard_monitor.operations.health import DashboardHealth, assess
from dashboard_monitor.orchestration.launch import launcher
from dashboard_monitor.project.folder import Project, load_project
from dashboard_monitor.project.rules import FlagType, Severity

STEPS = 2 + len(NIGHTS)


class Catch(NamedTuple):
    night: date
    event: str
    caught_by: str
    detail: str


class Account(NamedTuple):
    catches: list[Catch]
    dashboards: list[DashboardHealth]
    """As they stand at the end."""


def play(folder: Path, begin: Callable[[str], None], log: Callable[[str], None], *, verbose: bool = False) -> Account:
    project = load_project(lay_out(folder))
    feed, landing = real_feed(), project.path("landing")
    with launcher(project, *HISTORY, verbose=verbose) as jobs:
        begin(f"Loading {len(feed.flights):,} flights")
        feed.land(landing)
        if not jobs.publish(HISTORY[1]).success:
            raise EngineError("the demo's first load failed; --verbose shows why")
        begin(f"Backfilling {HISTORY[0]} to {HISTORY[1]}")
        jobs.run(*HISTORY, backfill=True)
    for night in NIGHTS:
        episodes = [episode for episode in EPISODES if episode.night == night]
        begin(f"{night}  {'. '.join(episode.event for episode in episodes)}")
        _spoiled(feed, episodes).land(landing)
        _deploy(project, [episode.edit for episode in episodes if episode.edit])
        with launcher(project, night, night, verbose=verbose) as jobs:  # which reads the SQL afresh
            jobs.run(night, night, backfill=False)
        with open_outbox(project) as outbox:  # or the user's first run would print ten nights of alerts
            send_notices(project, outbox, Effort.PENDING, log)
    _accept_the_storm(project)
    feed.land(landing)  # mended, for the night that the user runs
    health = assess(project, project_ledger(project), NIGHTS[-1])
    return Account([_catch(project, episode) for episode in EPISODES], health.dashboards)


def _accept_the_storm(project: Project) -> None:
    """Nobody can mend a blizzard. The tile of the last seven days is still flagged, and is left for the user."""
    ledger, (first, last) = project_ledger(project), STORM
    while days := [each for each in read_flagged_days(ledger, NIGHTS[-1]).unmended() if first <= each.night <= last]:
        day, only = days[0], [flag.name or "" for flag in days[0].flags]
        accept_incident(ledger, day.incident, author="demo", reason="The blizzard was real", one_off=True, only=only)


def _spoiled(feed: Feed, episodes: Sequence[Episode]) -> Feed:
    for episode in episodes:
        feed = episode.spoil(feed, episode.night)
    return feed


def _deploy(project: Project, edits: Sequence[tuple[str, str]]) -> None:
    for original in (*TEMPLATE.glob("dashboards/*"), *TEMPLATE.glob("sql/*")):
        text = original.read_text("utf-8")
        for edit in edits:
            text = text.replace(*edit)
        project.path(original.relative_to(TEMPLATE)).write_text(text, "utf-8")


def _catch(project: Project, episode: Episode) -> Catch:
    """What the ledger says of a night, whether or not that is what the story hoped for."""
    ledger, night = project_ledger(project), episode.night
    flags = [flag for flag in flags_between(ledger, night, night) if flag.severity is not Severity.INFO]
    if broken := next((flag for flag in flags if flag.type is FlagType.FAILURE), None):
        raise EngineError(f"the demo failed on {night}: {broken.message} {broken.cause}")
    in_all = counted(len(flags), "flag", "flags")
    if episode.sign:
        for flag in flags:
            if all(getattr(flag, name) == value for name, value in episode.sign.items()):
                return Catch(night, episode.event, str(flag.type), f"{flag.message} ({in_all} in all.)")
        return Catch(night, episode.event, "", "Missed.")
    if holds := open_holds(load_medallion(project), ledger, night):
        stops = [events[-1] for events in holds.values()]
        caught_by = "tile gate" if all(stop.failed_check == TILE_GATE for stop in stops) else "check"
        return Catch(night, episode.event, caught_by, " ".join(f"{s.table} held, as {s.reason}." for s in stops))
    return Catch(night, episode.event, "", "Missed." if episode.must_hold else f"{in_all}.")

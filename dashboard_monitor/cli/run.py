"""`run`: one night, or a backfill."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from dashboard_monitor.cli.deliver import Told, tell
from dashboard_monitor.cli.flags import MOST_AFTER_A_RUN, print_flags, print_untold_flags
from dashboard_monitor.cli.options import ProjectFolder, day_option
from dashboard_monitor.cli.output import (
    AsJson,
    finish,
    is_verbose,
    progress_bars,
)
from dashboard_monitor.cli.remarks import say_remarks
from dashboard_monitor.errors import EngineError, InputError, MonitorError
from dashboard_monitor.project.folder import load_project


def run(
    project: ProjectFolder = Path(),
    day: Annotated[datetime | None, day_option("--date", "The day to close. Yesterday by default.")] = None,
    since: Annotated[datetime | None, day_option("--from", "The first night to backfill.")] = None,
    until: Annotated[datetime | None, day_option("--to", "The last night to backfill.")] = None,
    as_json: AsJson = False,
) -> None:
    """Publish and monitor one night, or backfill a range of them."""
    from dashboard_monitor.ledger.nights import latest_night
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.operations.summary import summarize
    from dashboard_monitor.orchestration.launch import launcher

    if bool(since) != bool(until) or (day and since):
        raise InputError("give either --date, or both --from and --to")
    loaded = load_project(project)
    first = given.date() if (given := since or day) else loaded.settings.last_closed_night()
    last = until.date() if until else first
    with progress_bars() as bars:
        task = bars.add_task("starting", total=None)

        def progress(stage: str, done: int, total: int) -> None:
            bars.update(task, description=stage, completed=done, total=total)

        try:
            with launcher(loaded, first, last, progress, verbose=is_verbose()) as jobs:
                nights, passed = jobs.run(first, last, backfill=since is not None)
        except MonitorError:
            if since is None:
                with suppress(MonitorError):  # the first error is the one to show
                    tell(loaded, reread=True)
            raise
    told = tell(loaded) if nights.observed else Told()
    ledger = project_ledger(loaded.for_one_run())
    summary = summarize(loaded, ledger, nights)
    say_remarks(loaded, ledger, last, summary.remarks, told.printed)
    untold = [flag for flag in summary.flags if not (flag.incident and flag.incident in told.printed)]
    if as_json or is_verbose() or untold == summary.flags:
        print_flags(summary.flags, first, last, as_json=as_json, most=MOST_AFTER_A_RUN)
    else:
        print_untold_flags(summary.flags, untold, is_latest=last == latest_night(ledger))
    if summary.crash:
        raise EngineError(summary.crash)
    finish(failed=summary.tripped or told.failed or not passed)

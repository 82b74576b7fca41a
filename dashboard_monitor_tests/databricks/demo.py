"""The demo project, moved to the stand-in by changing only its `warehouse` and `dashboards`."""

import json
from dataclasses import replace

from ruamel.yaml import YAML

from dashboard_monitor.demo.feed import real_feed
from dashboard_monitor.demo.folder import lay_out

NIGHTS = ("2013-03-10", "2013-03-13", "2013-03-14")
"""The clocks went forward on the first. The last is steady: it has old copies to clear, and no move to explain."""


def sampled_demo(folder):
    """With every flight of the nights' two weeks, so that they are as quiet as the real ones, and a few earlier."""
    lay_out(folder.root)
    flights = (feed := real_feed()).flights
    is_recent, is_earlier = (flights.month == 3) & (flights.day <= 14), (flights.month < 3) & (flights.index % 40 == 0)
    sample = replace(feed, flights=flights[is_recent | is_earlier])
    settings = folder.root / "monitor.yaml"
    settings.write_text(settings.read_text().replace("min: 300000", f"min: {len(sample.flights)}"))
    sample.land(folder.root / "landing")
    return folder


def demo_on(workspace, folder):
    for file in sampled_demo(folder).root.glob("dashboards/*.lvdash.json"):
        workspace.lakeview.publish(file.name.partition(".")[0], json.loads(file.read_text()), folder="/Flights")
        file.unlink()
    settings = YAML(typ="safe").load(folder.root / "monitor.yaml")
    folder.configure(**settings | {"warehouse": workspace.settings(), "dashboards": [{"folder": "/Flights"}]})
    workspace.engines.configure(timezone=settings["timezone"])
    return folder


def longest_chain(statements):
    """The most statements of which each was sent only after the one before had ended."""
    length, free_at = 0, 0.0
    for statement in sorted(statements, key=lambda each: each.ended_at):
        if statement.sent_at >= free_at:
            length, free_at = length + 1, statement.ended_at
    return length

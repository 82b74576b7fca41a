"""A thousand incidents through failing services, with senders that race and are killed."""

import multiprocessing
import os
import random
import threading
import time
from collections import Counter
from datetime import timedelta

from dashboard_monitor.alerts.channels import adapters
from dashboard_monitor.alerts.outbox.queue import unsent
from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.sender import Effort, Sender
from dashboard_monitor.project.folder import load_project
from dashboard_monitor_tests.alerts.conftest import NIGHT, alert

SEED, NIGHTS, A_NIGHT, SENDERS = 6, 50, 20, 3


def keep_sending(root, environment):
    os.environ.update(environment)
    project = load_project(root)
    with open_outbox(project) as outbox:
        sender = Sender(outbox, "claims", adapters(project, print), Effort.PENDING, grace=timedelta(seconds=0.75))
        while True:
            for attempt in sender.send():
                with (root / f"{attempt.channel}.log").open("a") as log:
                    log.write(f"{attempt}\n")
            time.sleep(0.2)


class Senders:
    def __init__(self, root):
        self.root, self.running, self.lock = root, [], threading.Lock()
        self.processes = multiprocessing.get_context("forkserver")
        self.processes.set_forkserver_preload([__name__])

    def replace_all(self, count=SENDERS):
        with self.lock:
            for process in self.running:
                process.kill()
            for process in self.running:
                process.join()
            self.running = [
                self.processes.Process(target=keep_sending, args=(self.root, dict(os.environ))) for _ in range(count)
            ]
            for process in self.running:
                process.start()


class Weather:
    """Answers a seeded share of requests badly, and keeps what it took."""

    def __init__(self, senders, read, kills_at, share):
        self.senders, self.read, self.kills_at, self.share = senders, read, kills_at, share
        self.random, self.taken, self.faults, self.requests = random.Random(SEED), [], Counter(), 0

    def __call__(self, request):
        self.requests += 1
        fault = self.random.choices([429, 500, "timeout", None], [5, 12, 1, 18 / self.share - 18])[0]
        if self.requests in self.kills_at:
            fault = "killed"
        self.faults[fault] += 1
        if fault in (None, "killed"):
            self.taken += self.read(request)
        if fault == "killed":
            return self.senders.replace_all()
        if fault == "timeout":
            return time.sleep(0.6)
        return (fault or 202), "", {"Retry-After": "0.05"} if fault == 429 else {}


def test_none_of_a_thousand_incidents_is_lost(desk, service, either_store):
    hook, pager = service(timeout_seconds=0.5), service("pagerduty", timeout_seconds=0.5)
    desk.route(
        {"hook": hook, "pager": pager}, policy={"high": {"notify": "hook"}, "critical": {"notify": ["hook", "pager"]}}
    )
    expected = {"hook": [], "pager": []}
    for day in range(NIGHTS + 1):
        night = NIGHT + timedelta(days=day)
        found = [alert(f"{day}-{n}", "high" if n % 4 else "critical", night) for n in range(A_NIGHT) if day < NIGHTS]
        desk.file(*found, night=night)
        expected["hook"] += [each.id for each in found]
        expected["pager"] += [f"claims/{each.id}" for each in found if each.severity == "critical"]
    assert len(expected["hook"]) == 1000

    senders = Senders(desk.folder.root)
    hook.answer = Weather(senders, lambda r: [(i["id"], i["event"]) for i in r.json["incidents"]], {30}, 0.4)
    pager.answer = Weather(senders, lambda r: [(r.json["dedup_key"], r.json["event_action"])], {100, 300}, 0.1)
    senders.replace_all()
    try:
        with open_outbox(desk.folder.project) as outbox:
            deadline = time.monotonic() + 180
            while unsent(outbox) and time.monotonic() < deadline:
                time.sleep(0.5)
            assert not unsent(outbox)
    finally:
        senders.replace_all(0)

    for name, weather, story in (
        ("hook", hook.answer, ["opened", "resolved"]),
        ("pager", pager.answer, ["trigger", "resolve"]),
    ):
        assert set(weather.faults) == {None, 429, 500, "timeout", "killed"}
        heard = {incident: [] for incident in expected[name]}
        for incident, event in weather.taken:
            heard[incident].append(event)
        assert all(list(dict.fromkeys(told)) == story and told[-1] == story[-1] for told in heard.values())
        # A duplicate needs a send that was never recorded: one of three kills, or an answer that came too late.
        unrecorded = 3 + (desk.folder.root / f"{name}.log").read_text().count("timed out")
        assert len(weather.taken) - 2 * len(heard) <= unrecorded * (2 * A_NIGHT if name == "hook" else 1)

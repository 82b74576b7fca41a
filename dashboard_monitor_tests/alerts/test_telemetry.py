import email
import gzip
import json
import math
import re
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from ruamel.yaml import YAML

from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.telemetry.events import Event, Pipeline
from dashboard_monitor.alerts.telemetry.sinks import emit, sink_faults
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.channels import Reporting
from dashboard_monitor.project.routing import Routing
from dashboard_monitor_tests.alerts.conftest import DUPLICATE, JUMP, NIGHT, SECRET, night

DOCS = Path(__file__).parents[2] / "docs"
SCHEMA = json.loads((DOCS / "telemetry.schema.json").read_text())
AT = datetime(2026, 3, 15, 2)


def flag_event(**more):
    flag = Result(
        series=Series("widget:claims/main/w"),
        found_at=AT,
        date=NIGHT,
        type="ANOMALY",
        severity="high",
        dashboard="claims",
        message="Off.",
        cause="",
        **more,
    )
    return Pipeline("claims", ()).flag(flag, None)


@pytest.fixture
def datadog(service, monkeypatch):
    endpoint = service()
    monkeypatch.setenv("DD_API_KEY", SECRET)
    endpoint.settings = {"datadog": {"url": endpoint.url, "timeout_seconds": 2}, "tags": ["env:test"]}
    endpoint.at = lambda path: [request for request in endpoint.accepted if request.path == f"/api/v2/{path}"]
    return endpoint


def test_the_published_schema_is_the_events_own():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert {"$schema": SCHEMA["$schema"], **Event.model_json_schema(mode="serialization")} == SCHEMA


def test_every_check_result_and_flag_is_one_event_in_each_sink(lake, datadog):
    lake.configure(telemetry=datadog.settings)
    lake.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 2000}]})
    night(lake, 0, JUMP)
    night(lake, 1, DUPLICATE)
    lake("deliver")
    events = [json.loads(line) for line in (lake.root / ".monitor/telemetry.jsonl").read_text().splitlines()]
    for event in events:
        jsonschema.validate(event, SCHEMA)
    recorded = len(lake.ledger.select(Result))
    assert len(events) == len({event["id"] for event in events}) == recorded

    def facts(rule):
        names = ("pipeline", "stage", "entity", "field", "outcome", "value", "severity")
        return [tuple(event[name] for name in names) for event in events if event["rule"] == rule]

    assert facts("unique_id") == [
        ("claims", "silver", "silver.claims", "id", "passed", 0, "critical"),
        ("claims", "silver", "silver.claims", "id", "failed", 1, "critical"),
    ]
    assert facts("cap") == [("claims", "dashboard", "claims/main/w", None, "failed", 3000, "high")]
    assert next(event["threshold"] for event in events if event["rule"] == "cap") == "<= 2000"
    assert next(event["tags"] for event in events if event["rule"] == "unique_id") == ["env:test", "sox"]

    assert {request.headers["DD-API-KEY"] for request in datadog.requests} == {SECRET}
    assert [log["event"] for request in datadog.at("logs") for log in request.json] == events
    series = [each for request in datadog.at("series") for each in request.json["series"]]
    assert sum(s["points"][0]["value"] for s in series if s["metric"] == "dashboard_monitor.results") == len(events)
    upload = datadog.at("cireport")[-1]
    parts = email.message_from_bytes(f"Content-Type: {upload.headers['Content-Type']}\r\n\r\n".encode() + upload.body)
    report = ElementTree.fromstring(gzip.decompress(parts.get_payload(1).get_payload(decode=True)))
    assert [case.get("name") for case in report if case.find("failure") is not None] == ["unique_id"]


def test_failing_sinks_do_not_fail_a_run_and_status_says_so(lake, datadog):
    (lake.root / "taken").mkdir()
    lake.configure(telemetry=datadog.settings | {"file": "taken"})
    datadog.answer = lambda request: (403, f"bad key {SECRET}")
    assert night(lake).code == 0
    faults = {each["subject"]: each["message"] for each in lake("status", "--json").json if each["kind"] == "telemetry"}
    assert sorted(faults) == ["datadog logs", "datadog metrics", "datadog tests", "file"]
    assert faults["datadog logs"].endswith("HTTP 403 bad key ***")


def test_datadog_gets_batches_within_its_limits_and_a_second_try(empty_folder, datadog):
    empty_folder.configure(telemetry=datadog.settings | {"file": False})
    failed = set()
    datadog.answer = lambda request: (202,) if request.path in failed else failed.add(request.path) or (500,)
    events = [flag_event(slice=f"{n}{'x' * 300},env:prod", value=n) for n in range(1500)]
    with open_outbox(project := empty_folder.project) as outbox:
        emit(project, outbox, events, NIGHT)
        assert sink_faults(project, outbox) == {}
    assert [len(request.json) for request in datadog.at("logs")] == [750, 750]
    assert all(len(request.body) <= 512_000 for request in datadog.at("series"))
    tags = datadog.at("logs")[0].json[0]["ddtags"].split(",")
    assert max(map(len, tags)) == 200 and "env:prod" not in tags


def test_values_that_json_cannot_hold_are_null_and_zero_is_kept():
    assert [flag_event(value=value).value for value in (math.nan, math.inf, 0)] == [None, None, 0]


def test_the_examples_in_the_docs_are_valid():
    examples = re.findall(r"```yaml\n# (\S+)\n(.*?)```", (DOCS / "alerts.md").read_text(), re.DOTALL)
    models = {"rules/routing.yaml": Routing, "monitor.yaml": Reporting}
    assert len([models[name](**YAML(typ="safe").load(text)) for name, text in examples]) >= 4

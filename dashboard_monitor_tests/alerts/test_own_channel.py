"""A project's own kind of channel, starting from the manual's example."""

import re
import traceback

import jsonschema
import pytest
from ruamel.yaml import YAML

from dashboard_monitor.alerts.outbox.queue import notices_of
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.routing import Routing
from dashboard_monitor_tests.alerts.conftest import SECRET, alert, events
from dashboard_monitor_tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs" / "extending.md"
EXAMPLES = {block.split("\n")[0].removeprefix("# "): block for block in blocks(PAGE, "python", "yaml")}
CHAT = EXAMPLES["chat.py"]
ROUTING = YAML(typ="safe").load(EXAMPLES["rules/routing.yaml"])


@pytest.fixture
def chat(desk, service, monkeypatch):
    """The service behind the manual's channel, in a project that is set up as the manual says."""
    endpoint = service()
    monkeypatch.setenv("CHAT_URL", f"{endpoint.url}/hook/{SECRET}")
    desk.folder.configure(**YAML(typ="safe").load(EXAMPLES["monitor.yaml"]))
    desk.folder.rules("routing", ROUTING)
    write(desk, CHAT)
    return endpoint


def write(desk, source):
    (desk.folder.root / "chat.py").write_text(source)


def with_method(method):
    imports = "import time\nfrom dashboard_monitor.alerts.channels import *\n"
    return imports + CHAT.replace("\nCHANNELS", f"    {method}\nCHANNELS")


def test_the_manuals_channel_is_tested_and_told(desk, chat):
    assert desk.folder("deliver", "--test").code == 0
    desk.tell(alert())
    tested, told = (request.json for request in chat.accepted)
    assert "This channel works" in tested["text"]
    assert told["room"] == "data" and "[HIGH] Trouble a" in told["text"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"chats": {}}, "channels.a: unknown key 'chats'; did you mean 'chat'?"),
        ({"slak": {}}, "channels.a: unknown key 'slak'; did you mean 'slack'?"),
        ({"chat": {}}, "channels.a.chat.url_env: Field required"),
        ({"chat": {"url_env": f"http://127.0.0.1/{SECRET}"}}, "channels.a.chat.url_env: give the name of"),
        ({"chat": {"url_env": "A", "rom": "b"}}, "did you mean 'room'?"),
        ({"chat": {}, "slack": {}}, "exactly one of slack, teams, email, pagerduty, webhook, chat"),
        (f"http://127.0.0.1/{SECRET}", "channels.a: a channel is exactly one of"),
    ],
)
def test_a_mistake_is_refused_when_the_project_loads(desk, chat, entry, words):
    desk.route({"a": entry})
    with pytest.raises(InputError, match=re.escape(words)) as raised:
        _ = desk.folder.project
    assert SECRET not in "".join(traceback.format_exception(raised.value))


BROKEN = {
    "SyntaxError": "class",
    "RuntimeError: ***": "import os\nraise RuntimeError(os.environ['CHAT_URL'])",
    "CHANNELS must be a list": CHAT.replace("[Chat]", "Chat"),
    "must be a subclass of Channel": CHAT.replace("[Chat]", "[print]"),
    "with a kind": CHAT.replace('kind = "chat"', ""),
    "and a send": CHAT.replace("def send", "def sent"),
    "two channels have the kind 'chat'": f"{CHAT}CHANNELS.append(type('Twin', (Chat,), {{}}))",
    "its class failed: ZeroDivisionError": with_method("def model_post_init(self, context): 1 / 0"),
    "could not be set up: ZeroDivisionError": with_method("def in_project(self, project): 1 / 0"),
}


@pytest.mark.parametrize("words", BROKEN)
def test_a_broken_extension_is_visible_stops_no_other_channel_and_loses_nothing(desk, chat, service, words):
    desk.route({**ROUTING["channels"], "audit": (hook := service())})
    write(desk, BROKEN[words])
    assert desk.tick() == [] and words in desk.log[0]
    desk.tell(alert())
    assert events(hook) == [("a", "opened")]
    (waiting,) = (each for each in notices_of(desk.folder.project, "a") if each.state == "pending")
    assert words in waiting.reason and SECRET not in waiting.reason + "".join(desk.log)
    write(desk, CHAT)
    desk.wait(minutes=1)
    desk.tick()
    assert len(chat.accepted) == 1


def test_the_commands_report_a_broken_extension(desk, chat):
    (desk.folder.root / "chat.py").unlink()
    tested = desk.folder("deliver", "--test")
    assert tested.code == 1 and "cannot be read" in tested.out
    desk.tell(alert())
    assert "chat.py cannot be read" in desk.folder("status", "--json").out


def test_one_broken_file_spoils_no_other(desk, chat):
    desk.folder.configure(extensions=["missing.py", "chat.py"])
    desk.tell(alert())
    assert len(chat.accepted) == 1


def test_built_in_channels_never_run_an_extension(desk, chat, service):
    write(desk, "import pathlib\npathlib.Path(__file__).unlink()")
    desk.route({"audit": (hook := service())})
    desk.tell(alert())
    assert hook.accepted and (desk.folder.root / "chat.py").exists()


@pytest.mark.parametrize(
    ("body", "result", "reason"),
    [
        ("raise RejectedError(f'no such room at {secret(self.url_env)}')", "refused", "no such room at ***"),
        ("raise ValueError(secret(self.url_env))", "failed", "it could not be built: ValueError"),
        ("raise ConnectionError(secret(self.url_env))", "failed", "ConnectionError"),
        ("time.sleep(3)", "failed", "timed out"),
    ],
)
def test_a_careless_send_neither_hangs_nor_leaks(desk, chat, body, result, reason):
    write(desk, with_method(f"def send(self, digest): {body}"))
    desk.route({"team": {"chat": {"url_env": "CHAT_URL", "timeout_seconds": 0.5}}})
    assert [(each.result, each.reason) for each in desk.tell(alert())] == [(result, reason)]


def test_the_schema_takes_a_projects_own_kind_and_still_checks_the_built_in_ones():
    validator = jsonschema.Draft202012Validator(Routing.model_json_schema())
    assert validator.is_valid(ROUTING)
    assert not validator.is_valid({"channels": {"a": {"slack": {"webhook": "A"}}}})

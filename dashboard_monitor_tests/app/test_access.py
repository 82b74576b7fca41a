"""Who gets in, and what a request from elsewhere can do."""

import json
import subprocess
import time

import httpx
import pytest

from dashboard_monitor.app.access import SESSION_COOKIE, SESSION_SECONDS, TOKEN_VARIABLE, Access
from dashboard_monitor.errors import InputError
from dashboard_monitor.model.decisions import SuppressionVersion
from dashboard_monitor_tests.app.conftest import COMMAND, ME, NOISE, words

TOKEN = "a-token-for-the-tests"
EMAIL = {"X-Forwarded-Email": "owner@example.test"}


def authors(folder):
    return [version.author for version in folder.ledger.select(SuppressionVersion)]


def behind(proxy, names=()):
    return Access.chosen("127.0.0.1", 0, "X-Forwarded-Email", [proxy], list(names))


def test_only_its_own_host_names_are_answered(start):
    web = start(behind("127.0.0.1", ["WWW.Monitor.test", "fd00::1"]))
    own = ["localhost:1", "LocalHost", "[::1]", "[::1]:3001", "www.monitor.TEST", "[FD00::1]:80"]
    others = ["other.test", "localhost.other.test", "localhost@a.test", "[::2]", "monitor.test", ""]
    answers = {host: web.get("/", headers=EMAIL | {"Host": host}, follow_redirects=False) for host in own + others}
    assert [host for host, answer in answers.items() if answer.status_code == 200] == own
    for refusal in map(answers.get, others):
        assert refusal.status_code == 400 and "--allow-host adds one" in words(refusal)
        assert "Content-Security-Policy" in refusal.headers


def test_where_any_host_is_taken_a_malformed_one_still_has_to_sign_in(start):
    web = start(Access(token=TOKEN, host_names=None))
    for host in ("other.test", "other.test/static/", ""):
        answer = web.get("/rules", headers={"Host": host}, follow_redirects=False)
        assert answer.headers["location"] == "/sign-in?then=%2Frules"


def test_a_write_from_another_origin_is_refused(web, empty_folder):
    for headers in (
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Origin": "http://other.test", "X-Forwarded-Host": "other.test"},
        {"Referer": "http://other.test/page"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert web.post("/suppressions/edit", data=NOISE, headers=headers).status_code == 403, headers
    assert authors(empty_folder) == []
    web.post("/suppressions/edit", data=NOISE, headers={"Origin": str(web.base_url).rstrip("/")})
    assert authors(empty_folder) == [ME]


def test_every_answer_forbids_scripts_and_frames(web):
    for path in ("/", "/static/layout.css", "/nowhere", "/?page=x"):
        policy = web.get(path).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';") and "frame-ancestors 'none'" in policy
        assert "script" not in policy and "unsafe" not in policy


def test_an_oversized_form_is_refused(web):
    assert web.post("/suppressions/edit", data=NOISE | {"reason": "x" * 300_000}).status_code == 413


@pytest.mark.parametrize(
    ("host", "header", "proxies", "names", "complaint"),
    [
        ("0.0.0.0", None, [], [], "needs authentication"),
        ("", None, [], [], "needs authentication"),
        ("127.0.0.1", None, [], ["monitor.test"], "needs authentication"),
        ("0.0.0.0", "X-User", [], [], "together"),
        ("0.0.0.0", "X-User", ["0.0.0.0/0"], [], "anyone claim any name"),
        ("0.0.0.0", "X-User", ["proxy"], [], "--proxy"),
        ("0.0.0.0", "X-User", ["127.0.0.1"], ["*"], "no wildcard"),
    ],
)
def test_unsafe_settings_are_refused(host, header, proxies, names, complaint):
    with pytest.raises(InputError, match=complaint):
        Access.chosen(host, 0, header, proxies, names)


@pytest.mark.parametrize("token", ["", "short"])
def test_a_weak_token_is_refused(monkeypatch, token):
    monkeypatch.setenv(TOKEN_VARIABLE, token)
    with pytest.raises(InputError, match="at least 16"):
        Access.chosen("127.0.0.1", 0, None, [], [])


def test_a_token_signs_people_in_under_their_names(start, empty_folder):
    web = start(Access(token=TOKEN))
    assert web.get("/rules", headers=EMAIL).url.path == "/sign-in"
    assert web.post("/suppressions/edit", data=NOISE).status_code == 401
    assert web.post("/sign-in", data={"name": "Zoë: QA", "token": "wrong"}).status_code == 401

    landed = web.post("/sign-in", data={"name": "Zoë: QA", "token": TOKEN, "then": "/rules"})
    assert landed.url.path == "/rules" and TOKEN not in web.cookies[SESSION_COOKIE]
    web.post("/suppressions/edit", data=NOISE)
    assert authors(empty_folder) == ["Zoë: QA"]
    away = web.post("/sign-in", data={"name": "a", "token": TOKEN, "then": "//other.test"}, follow_redirects=False)
    assert away.headers["location"] == "/"
    assert web.post("/sign-out").url.path == web.get("/").url.path == "/sign-in"

    assert web.get("/rules", headers={"Authorization": f"Bearer {TOKEN}"}).url.path == "/rules"


def test_a_sign_in_lasts_seven_days_however_it_is_used(start, monkeypatch):
    web, began = start(Access(token=TOKEN)), time.time()
    web.post("/sign-in", data={"name": "a", "token": TOKEN})
    monkeypatch.setattr(time, "time", lambda: began + SESSION_SECONDS - 60)
    assert "Saved tx" in words(web.post("/suppressions/edit", data=NOISE))
    kept = {"Cookie": f"{SESSION_COOKIE}={web.cookies[SESSION_COOKIE]}"}
    monkeypatch.setattr(time, "time", lambda: began + SESSION_SECONDS + 60)
    assert web.get("/", headers=kept, follow_redirects=False).status_code == 303


def test_a_sign_in_ends_when_the_token_or_the_cookie_changes(start):
    web = start(Access(token=TOKEN))
    web.post("/sign-in", data={"name": "a", "token": TOKEN})
    cookie = web.cookies[SESSION_COOKIE]

    def status(token, cookie):
        headers = {"Cookie": f"{SESSION_COOKIE}={cookie}"}
        return start(Access(token=token)).get("/", headers=headers, follow_redirects=False).status_code

    assert [status(TOKEN, cookie), status(TOKEN * 2, cookie), status(TOKEN, f"x{cookie}")] == [200, 303, 303]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_secure_behind_tls(start, scheme):
    web = start(Access(token=TOKEN))
    origin = {"Origin": f"{scheme}://127.0.0.1:{web.base_url.port}"}
    answer = web.post("/sign-in", data={"name": "a", "token": TOKEN}, headers=origin, follow_redirects=False)
    flags = answer.headers["set-cookie"].split("; ")
    assert "httponly" in flags and ("secure" in flags) == (scheme == "https")


def test_the_identity_header_counts_only_from_the_proxy(start, empty_folder):
    start().post("/suppressions/edit", data=NOISE, headers=EMAIL)
    assert authors(empty_folder) == [ME]
    assert start(behind("127.0.0.9")).get("/", headers=EMAIL | {"X-Forwarded-For": "127.0.0.9"}).status_code == 401

    web = start(behind("127.0.0.1", ["monitor.test"]))
    assert web.get("/").status_code == 401
    assert web.get("/", headers=EMAIL | {"Host": "other.test"}).status_code == 400
    another = NOISE | {"reason": "The same form again would be taken for a double click."}
    web.post("/suppressions/edit", data=another, headers=EMAIL | {"Host": "monitor.test"})
    assert sorted(authors(empty_folder)) == [ME, "owner@example.test"]


def test_databricks_apps_gives_the_port_and_the_name(start, monkeypatch):
    monkeypatch.delenv("DATABRICKS_APP_PORT", raising=False)
    with pytest.raises(InputError, match="DATABRICKS_APP_PORT"):
        Access.on_databricks()
    monkeypatch.setenv("DATABRICKS_APP_PORT", "8123")
    assert Access.on_databricks().port == 8123
    web = start(Access.on_databricks())
    assert web.get("/").status_code == 401
    public = {"Origin": "https://app.test", "X-Forwarded-Host": "app.test"}
    assert "signed owner@example.test" in words(web.post("/suppressions/edit", data=NOISE, headers=EMAIL | public))


def test_the_command_serves_until_it_is_stopped(empty_folder):
    program = [*COMMAND, "app", "--project", empty_folder.root, "--port", "0", "--json"]
    with subprocess.Popen(program, stdout=subprocess.PIPE) as server:
        try:
            url = httpx.URL(json.loads(server.stdout.readline())[0]["url"])
            assert url.host == "127.0.0.1"
            assert "tile-band" in httpx.get(url.join("/rules"), trust_env=False, timeout=60).text
            second = empty_folder("app", "--port", url.port)
            assert (second.code, "cannot listen" in second.err) == (2, True)
        finally:
            server.terminate()
    assert server.returncode == 0

import secrets
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import partial

import pytest

from dashboard_monitor.alerts.channels import adapters
from dashboard_monitor.alerts.notices import Alert
from dashboard_monitor.alerts.outbox.filing import file_alerts, open_alerts, route_due
from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.sender import Effort, Sender
from dashboard_monitor.model.records import utc_now
from dashboard_monitor_tests.alerts.servers import Endpoint, postgresql
from dashboard_monitor_tests.builders import board, data, tile

NIGHT = date(2026, 3, 14)
SECRET = "Zq8sEcReTxK2"
"""Part of every address and token that the tests set up."""


def alert(name="a", severity="high", night=NIGHT, **more):
    return Alert(**{"id": name, "title": f"Trouble {name}", **more}, severity=severity, night=night)


def events(endpoint):
    """What a plain webhook has accepted."""
    return [(each["id"], each["event"]) for request in endpoint.accepted for each in request.json["incidents"]]


@pytest.fixture
def service(monkeypatch):
    """Starts an endpoint. Its `channel` is the entry for routing.yaml that reaches it."""
    with ExitStack() as running:

        def start(kind="webhook", **settings):
            endpoint = running.enter_context(Endpoint())
            name = endpoint.variable = f"SECRET_{endpoint.server_port}"
            monkeypatch.setenv(name, SECRET if kind in ("pagerduty", "bot") else f"{endpoint.url}/hook/{SECRET}")
            own = {
                "webhook": {"url_env": name},
                "pagerduty": {"routing_key_env": name, "url": endpoint.url},
                "bot": {"token_env": name, "channel": "C0DATA", "url": endpoint.url},
            }.get(kind, {"webhook_env": name})
            endpoint.channel = {"slack" if kind == "bot" else kind: own | settings}
            return endpoint

        yield start


@pytest.fixture(scope="session")
def postgresql_url():
    with postgresql() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request, empty_folder, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("OUTBOX_URL", request.getfixturevalue("postgresql_url"))
        empty_folder.configure(name=f"p{secrets.token_hex(4)}", outbox={"url_env": "OUTBOX_URL"})
    return request.param


@dataclass
class Desk:
    """The outbox on a clock of the test's own. Each step opens it anew, as after a restart."""

    folder: object
    now: datetime = datetime(2026, 3, 15, 2)
    acknowledged: dict = field(default_factory=dict)
    asked: list = field(default_factory=list)
    log: list = field(default_factory=list)

    def route(self, channels, **routing):
        entries = {name: getattr(each, "channel", each) for name, each in channels.items()}
        self.folder.rules("routing", {"channels": entries, **routing})

    def wait(self, **time):
        self.now += timedelta(**time)

    def file(self, *alerts, night=NIGHT):
        """These are all that is open, so any other is over."""
        with open_outbox(project := self.folder.project) as outbox:
            as_of = utc_now()
            open_now = {each.id for each in alerts}
            ended = {"is_over": True, "night": night, "cause": "It has recovered.", "details": (), "findings": 1}
            over = [
                each.alert.model_copy(update=ended) for each in open_alerts(outbox) if each.alert.id not in open_now
            ]
            stamped = [each.model_copy(update={"as_of": as_of}) for each in (*alerts, *over)]
            with outbox.transaction() as connection:
                file_alerts(connection, project.routing, stamped, self.now, self.acknowledged)

    def tick(self, effort=Effort.DUE):
        with open_outbox(project := self.folder.project) as outbox:
            route_due(outbox, project.routing, lambda ids: self.asked.append(ids) or self.acknowledged, self.now)
            return Sender(outbox, "claims", adapters(project, self.log.append), effort, clock=lambda: self.now).send()

    def tell(self, *alerts, night=NIGHT):
        self.file(*alerts, night=night)
        return self.tick()


@pytest.fixture
def desk(empty_folder):
    return Desk(empty_folder)


TABLES = {
    "silver.claims": {"checks": [{"unique": ["id"], "tags": ["sox"]}]},
    "gold.claims": {"sql": "SELECT * FROM silver.claims"},
}
JUMP = "UPDATE silver.claims SET amount = amount * 3"
DUPLICATE = "INSERT INTO silver.claims VALUES (1, 'TX', 5)"
REPAIR = "DELETE FROM silver.claims; INSERT INTO silver.claims VALUES (1, 'TX', 600), (2, 'CA', 400)"


@pytest.fixture
def lake(empty_folder):
    """A gated project whose one tile shows $1,000."""
    lake = empty_folder
    lake.sql(f"CREATE SCHEMA silver; CREATE TABLE silver.claims (id INT, state TEXT, amount DOUBLE); {REPAIR}")
    dollars = {
        "format": {"type": "number-currency", "currencyCode": "USD", "decimalPlaces": {"type": "exact", "places": 0}}
    }
    lake.dashboard(board(data(), tile("SUM(`amount`)", title="Billed", show=dollars)))
    lake.configure = partial(lake.configure, name="claims", tables=TABLES)
    lake.configure(service_levels={"claims": {"owner": "claims-team", "sla": "08:00"}})
    return lake


def night(lake, offset=0, sql=None):
    if sql:
        lake.sql(sql)
    return lake("run", "--date", NIGHT + timedelta(days=offset))

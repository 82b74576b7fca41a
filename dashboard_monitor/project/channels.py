"""Where messages and telemetry go, and where the outbox is kept. Secrets are named, never written."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from dashboard_monitor.project.tables import Names
from dashboard_monitor.project.yaml_files import Strict


def _matching(pattern: str, complaint: str) -> AfterValidator:
    """The complaint does not quote the value, which may be a secret in the wrong place."""

    def check(given: str) -> str:
        if not re.fullmatch(pattern, given, flags=re.ASCII):
            raise ValueError(complaint)
        return given

    return AfterValidator(check)


SecretName = Annotated[str, _matching(r"[A-Za-z_]\w*", "give the name of an environment variable, not its value")]
Address = Annotated[
    str, _matching(r"https?://[\w.:\[\]-]+([/?#][!-;=?-{}~]*)?", "give an http or https address, with no password")
]
Mailbox = Annotated[str, _matching(r"[\w.+'=-]+@[\w.-]+", "give a plain mail address, such as data@example.com")]
Label = Annotated[str, _matching(r"\w[\w.-]{0,39}", "use up to 40 letters, digits, dots, dashes and underscores")]


class Service(Strict):
    timeout_seconds: float = Field(10, gt=0, le=30)
    """For a whole exchange. A sensor's tick has a minute."""

    @property
    def secret_names(self) -> list[str]:
        return [value for name, value in self if name.endswith("_env") and value]


class ChannelSettings(Service):
    """The part of a channel that is checked when a project loads. `alerts.channels` adds the sending."""

    kind: ClassVar[str]
    """Its key in routing.yaml."""


class Slack(ChannelSettings):
    kind = "slack"

    webhook_env: SecretName | None = None
    token_env: SecretName | None = None
    channel: str | None = None
    url: Address = "https://slack.com/api/chat.postMessage"

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if self.model_fields_set - {"timeout_seconds"} not in (
            {"webhook_env"},
            {"token_env", "channel"},
            {"token_env", "channel", "url"},
        ):
            raise ValueError("give either webhook_env, or token_env and channel")
        return self


class Teams(ChannelSettings):
    kind = "teams"

    webhook_env: SecretName


class MailOAuth(Strict):
    """The client-credentials flow. `tenant_id` chooses Microsoft 365's endpoint, and `token_url` any other."""

    tenant_id: Annotated[str, _matching(r"\w[\w.-]*", "give the tenant's id or domain")] | None = None
    token_url: Address | None = None
    client_id: str = Field(min_length=1)
    client_secret_env: SecretName
    scope: str = "https://outlook.office365.com/.default"

    @model_validator(mode="after")
    def _has_one_safe_endpoint(self) -> Self:
        if (self.tenant_id is None) == (self.token_url is None):
            raise ValueError("give exactly one of tenant_id and token_url")
        if not re.match(r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", self.endpoint):
            raise ValueError("token_url must use https, or the client secret would travel as text")
        return self

    @property
    def endpoint(self) -> str:
        return self.token_url or f"https://login.microsoftonline.com/{self.tenant_id}/oauth2/v2.0/token"


class Email(ChannelSettings):
    kind = "email"

    host: Annotated[str, _matching(r"[\w.:-]+", "give a host name")]
    port: int | None = Field(None, gt=0, lt=65536)
    tls: Literal["starttls", "implicit", "none"] = "starttls"
    ca_file: Path | None = None
    sender: Mailbox = Field(alias="from")
    to: tuple[Mailbox, ...] = Field(min_length=1)
    username: str | None = None
    password_env: SecretName | None = None
    oauth: MailOAuth | None = None

    @property
    def secret_names(self) -> list[str]:
        return [self.oauth.client_secret_env] if self.oauth else super().secret_names

    @model_validator(mode="before")
    @classmethod
    def _takes_one_recipient(cls, given: Any) -> Any:
        return given | {"to": [given["to"]]} if isinstance(given, dict) and isinstance(given.get("to"), str) else given

    @model_validator(mode="after")
    def _signs_in_safely(self) -> Self:
        if self.password_env and self.oauth:
            raise ValueError("give either password_env or oauth")
        if not self.oauth and (self.username is None) != (self.password_env is None):
            raise ValueError("give both username and password_env, or neither")
        if (self.password_env or self.oauth) and self.tls == "none":
            raise ValueError("a password or a token is never sent without TLS")
        return self


class PagerDuty(ChannelSettings):
    kind = "pagerduty"

    routing_key_env: SecretName
    url: Address = "https://events.pagerduty.com/v2/enqueue"


class Webhook(ChannelSettings):
    kind = "webhook"

    url_env: SecretName
    token_env: SecretName | None = None


class Heartbeat(Service):
    url_env: SecretName


class Datadog(Service):
    api_key_env: SecretName = "DD_API_KEY"
    site: Annotated[str, _matching(r"[\w.-]+", "give a site, such as datadoghq.eu")] = "datadoghq.com"
    url: Address | None = None
    """In place of the site's three intakes, as for a proxy."""
    send: tuple[Literal["metrics", "logs", "tests"], ...] = ("metrics", "logs", "tests")


class Telemetry(Strict):
    file: Literal[False] | Path = Path(".monitor/telemetry.jsonl")
    datadog: Datadog | None = None
    tags: Names = ()


class OutboxPlace(Strict):
    sqlite: Path = Path(".monitor/outbox.sqlite")
    url_env: SecretName | None = None

    @model_validator(mode="after")
    def _is_one_store(self) -> Self:
        if len(self.model_fields_set) > 1:
            raise ValueError("give either sqlite or url_env")
        return self


class Reporting(Strict):
    name: Label | None = None
    """What messages and telemetry call the project. Its folder's name by default."""
    outbox: OutboxPlace = OutboxPlace()
    telemetry: Telemetry = Telemetry()

    @model_validator(mode="after")
    def _is_named_if_shared(self) -> Self:
        if self.outbox.url_env and not self.name:
            raise ValueError("an outbox in PostgreSQL needs the project's `name`, which keeps it apart from others")
        return self

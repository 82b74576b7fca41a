"""A client for the workspace, and its errors as the monitor's own."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from ipaddress import ip_address
from typing import Any, cast
from urllib.parse import urlsplit

from databricks.sdk import WorkspaceClient
from databricks.sdk.core import Config
from databricks.sdk.credentials_provider import pat_auth
from databricks.sdk.errors import NotFound, PermissionDenied

from dashboard_monitor.engines.databricks.oauth import service_principal
from dashboard_monitor.engines.diagnosis import FixableError
from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.project.connections import DatabricksSettings

PRODUCT = "dashboard-monitor"
ENTITLING = (
    "Have a workspace admin give the principal the entitlements Workspace access and Databricks SQL access, "
    "in the workspace's settings under Identity and access."
)
SCOPING = "List the scopes in warehouse.databricks.scopes, and use a secret or a token that allows each of them."

_CLOSED_APIS = {
    r"disabled for users without .*entitlement": ENTITLING,
    r"required scopes|has scope\(s\)|Scopes .* are not assigned": SCOPING,
}


class MissingError(EngineError):
    """The workspace has no such thing."""


class ForbiddenError(EngineError):
    """The credentials may not see or do this."""


class ApiClosedError(ForbiddenError, FixableError):
    """A scope or an entitlement is lacking. This says nothing about the thing that was asked for."""


def workspace_client(settings: DatabricksSettings) -> WorkspaceClient:
    """Only the named credentials are tried. The SDK's own search would ask cloud metadata services."""
    if settings.client:
        return cast(WorkspaceClient, settings.client)
    if settings.uses_service_principal and os.environ.get(settings.token_env):
        raise InputError(f"{settings.token_env} and {settings.client_secret_env} are both set: unset one of them")
    if settings.uses_service_principal:
        credentials = {
            "client_id": _secret(settings.client_id_env, f"{settings.client_secret_env} is set"),
            "client_secret": os.environ[settings.client_secret_env],
        }
    else:
        alternative = f"nor are a service principal's {settings.client_id_env} and {settings.client_secret_env}"
        credentials = {"token": _secret(settings.token_env, alternative)}
    return client_with(settings, PRODUCT, "0.1.0", **credentials)


def client_with(settings: DatabricksSettings, product: str, version: str, **credentials: str) -> WorkspaceClient:
    """`credentials` are a `token`, or a `client_id` and a `client_secret`."""
    with asking("signing in"):
        return _connect(host_of(settings), settings.retry_seconds, settings.scopes, product, version, **credentials)


def host_of(settings: DatabricksSettings) -> str:
    host = settings.host or os.environ.get("DATABRICKS_HOST")
    if not host:
        raise InputError("no workspace is named: set warehouse.databricks.host, or DATABRICKS_HOST")
    address = urlsplit(host if "://" in host else f"https://{host}")
    if address.username or not address.hostname:
        raise InputError("the Databricks host must be a workspace's address, with no user or password in it")
    if address.scheme != "https" and not _is_loopback(address.hostname):
        raise InputError(f"the Databricks host {address.hostname} must use https, or credentials would travel as text")
    return f"{address.scheme}://{address.netloc}"


@contextmanager
def asking(what: str) -> Iterator[None]:
    """Around calls to the SDK. The original error is dropped, as its text can hold the request's headers."""
    try:
        yield
    except NotFound as error:
        raise MissingError(f"{what}: {_reason(error)}") from None
    except (OSError, ValueError) as error:
        message = f"{what}: {_reason(error)}"
        for sign, fix in _CLOSED_APIS.items():
            if re.search(sign, _reason(error)):
                kind = ApiClosedError if isinstance(error, PermissionDenied) else FixableError
                raise kind(message, fix) from None
        raise (ForbiddenError if isinstance(error, PermissionDenied) else EngineError)(message) from None


@lru_cache(maxsize=8)
def _connect(
    host: str, retry_seconds: int, scopes: tuple[str, ...], product: str, version: str, **credentials: Any
) -> WorkspaceClient:
    strategy: Any = pat_auth if "token" in credentials else service_principal(scopes)
    config = Config(
        host=host,
        product=product,
        product_version=version,
        retry_timeout_seconds=retry_seconds,
        credentials_strategy=strategy,
        auth_type=strategy.auth_type(),  # or the SDK refuses to go on when another cloud's variables are set too
        **credentials,
    )
    return WorkspaceClient(config=config)


def _secret(variable: str, remark: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise InputError(f"Databricks credentials are missing: {variable} is not set ({remark})")
    if not re.fullmatch(r"[!-~]+", value):
        raise InputError(f"{variable} holds spaces or characters that no credential has")
    return value


def _is_loopback(hostname: str) -> bool:
    try:
        return ip_address(hostname).is_loopback
    except ValueError:
        return hostname == "localhost"


def _reason(error: BaseException) -> str:
    if isinstance(error, TimeoutError) and error.__cause__:
        return f"retried in vain: {_reason(error.__cause__)}"
    if "Request log:" in str(error):
        return "the reply was not Databricks' own: check the host, and any proxy on the way"
    return str(error).partition(" Config: ")[0][:300] or type(error).__name__

"""Signing in to a mail server with OAuth: a token from the client-credentials flow, given through SASL XOAUTH2."""

import json
import re
import smtplib
from base64 import b64encode

from dashboard_monitor.alerts.secrets import secret
from dashboard_monitor.alerts.transport import RejectedError, SendError, request
from dashboard_monitor.project.channels import Email, MailOAuth

_MECHANISM = "XOAUTH2"
_BEARER_TOKEN = r"[\w+/=.~-]"
_SHORTEST_ECHO = 8


def access_token(settings: Email, oauth: MailOAuth) -> str:
    """Each message gets a new one, so that none is ever kept."""
    form = {
        "grant_type": "client_credentials",
        "client_id": oauth.client_id,
        "client_secret": secret(oauth.client_secret_env),
        "scope": oauth.scope,
    }
    try:
        answer = request(settings, "POST", oauth.endpoint, data=form)
    except SendError as error:
        error.args = (f"no OAuth token was issued: {error}",)
        raise
    try:
        token = json.loads(answer)["access_token"]
    except (ValueError, KeyError, TypeError):
        token = None
    if not (isinstance(token, str) and re.fullmatch(f"{_BEARER_TOKEN}+", token, re.ASCII)):
        raise SendError("no OAuth token was issued: the answer has no usable access_token")
    return token


def sign_in(server: smtplib.SMTP, username: str, token: str) -> None:
    if _MECHANISM not in server.esmtp_features.get("auth", "").upper().split():
        raise RejectedError(f"the mail server does not offer {_MECHANISM}")
    proof = f"user={username}\x01auth=Bearer {token}\x01\x01"
    # A second challenge is the server's complaint. It gives its verdict after an empty line.
    answers = iter([proof])
    try:
        # A token can be longer than a command may be.
        server.auth(_MECHANISM, lambda challenge=None: next(answers, ""), initial_response_ok=False)
    except smtplib.SMTPAuthenticationError as error:
        said = error.smtp_error if isinstance(error.smtp_error, str) else error.smtp_error.decode(errors="replace")
        raise smtplib.SMTPAuthenticationError(
            error.smtp_code, _without(said, token, b64encode(proof.encode()).decode())
        ) from None


def _without(said: str, *secrets: str) -> str:
    """A server may echo what it was sent, or only the start of it."""

    def masked(word: re.Match[str]) -> str:
        return (
            "***"
            if any(word[0].rstrip(".") in each or each[:_SHORTEST_ECHO] in word[0] for each in secrets)
            else word[0]
        )

    return re.sub(f"{_BEARER_TOKEN}{{{_SHORTEST_ECHO},}}", masked, said)

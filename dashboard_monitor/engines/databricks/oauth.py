"""A service principal's OAuth sign-in.

The SDK's own always asks for `all-apis`, and takes the secret to Entra ID if ARM_CLIENT_ID happens to be set.
"""

from collections.abc import Sequence

from databricks.sdk.core import Config
from databricks.sdk.credentials_provider import OAuthCredentialsProvider, OauthCredentialsStrategy
from databricks.sdk.oauth import ClientCredentials


def service_principal(scopes: Sequence[str]) -> OauthCredentialsStrategy:
    def provider(config: Config) -> OAuthCredentialsProvider:
        url = f"{config.host}/oidc/v1/token"
        source = ClientCredentials(config.client_id, config.client_secret, url, scopes=list(scopes), use_header=True)
        return OAuthCredentialsProvider(
            lambda: {"Authorization": f"Bearer {source.token().access_token}"}, source.token
        )

    return OauthCredentialsStrategy("oauth-m2m", provider)

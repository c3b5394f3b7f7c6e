"""The OpenID Connect authorization code flow, with state, nonce and PKCE, on Authlib."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client
from joserfc.errors import JoseError
from msgspec import Struct

from newsprism.errors import Unauthenticated, Unavailable
from newsprism.settings import ConsoleSettings

log = logging.getLogger(__name__)

TIMEOUT = 10  # Seconds for each request to the provider.


class PendingSignIn(Struct):
    """The values that the browser keeps in a cookie until the provider redirects it back."""

    state: str
    nonce: str
    code_verifier: str
    next: str


class Identity(NamedTuple):
    name: str
    issuer: str
    subject: str


class _Client(OAuth2Mixin[Any], OpenIDMixin, BaseApp[Any]):
    client_cls = OAuth2Client


def begin_sign_in(
    settings: ConsoleSettings, redirect_uri: str, next: str
) -> tuple[str, PendingSignIn]:
    """Return the provider's authorization URL, and the values that `finish_sign_in` needs."""
    with _open_client(settings) as client:
        values = client.create_authorization_url(redirect_uri)
    pending = PendingSignIn(values["state"], values["nonce"], values["code_verifier"], next)
    return values["url"], pending


def finish_sign_in(
    settings: ConsoleSettings, redirect_uri: str, pending: PendingSignIn, code: str
) -> Identity:
    """Redeem `code`, validate the ID token, and return the identity in `--oidc-claim`."""
    claim = settings.oidc_claim
    with _open_client(settings) as client:
        token = client.fetch_access_token(
            redirect_uri, code=code, code_verifier=pending.code_verifier
        )
        claims = token["userinfo"] = client.parse_id_token(token, pending.nonce)
        if claims is None:
            raise Unauthenticated("the identity provider sent no ID token")
        issuer, subject = claims["iss"], claims["sub"]
        if claim not in claims and "userinfo_endpoint" in client.server_metadata:
            claims = client.userinfo(token=token)
    if not isinstance(name := claims.get(claim), str):
        raise Unauthenticated(f"the identity provider sent no claim {claim}")
    if claim == "email" and claims.get("email_verified") not in (True, "true"):
        raise Unauthenticated("the identity provider has not verified this email address")
    return Identity(name, issuer, subject)


@contextmanager
def _open_client(settings: ConsoleSettings) -> Iterator[_Client]:
    """Yield a client that fetches the provider's current metadata and keys, and map its errors."""
    issuer = (settings.oidc_issuer or "").rstrip("/")
    options = {"scope": "openid email profile", "code_challenge_method": "S256", "timeout": TIMEOUT}
    try:
        yield _Client(
            FrameworkIntegration("oidc"),
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            server_metadata_url=f"{issuer}/.well-known/openid-configuration",
            client_kwargs=options,
        )
    except (AuthlibBaseError, JoseError) as error:
        log.warning("OpenID Connect sign-in failed", extra={"reason": str(error)})
        raise Unauthenticated(f"sign-in at the identity provider failed: {error.error}") from error
    except (httpx2.HTTPError, RuntimeError, ValueError) as error:
        log.warning("the identity provider is unavailable", extra={"reason": str(error)})
        raise Unavailable("the identity provider is unavailable") from error

"""The console's address and access control."""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from newsprism.errors import NewsprismError
from newsprism.settings.alerts import AlertSettings, is_http_url
from newsprism.settings.base import setting


@dataclass(frozen=True, kw_only=True)
class ConsoleSettings(AlertSettings):
    host: str = setting(
        "127.0.0.1", "Address of the console. Any but loopback needs --token or a user."
    )
    port: int = setting(8000, "Port of the console; 0 picks a free one.", minimum=0, maximum=65_535)
    token: str | None = setting(None, "Access token with the rights of an admin.", secret=True)
    allow_private_feeds: bool = setting(
        False, "Let users of the console add feeds on private and loopback addresses."
    )
    oidc_issuer: str | None = setting(None, "Let users sign in at this OpenID Connect provider.")
    oidc_client_id: str | None = setting(None, "The console's client id at --oidc-issuer.")
    oidc_client_secret: str | None = setting(None, "Its client secret, if any.", secret=True)
    oidc_claim: str = setting("email", "The provider's claim that holds a user's name.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.oidc_issuer) != bool(self.oidc_client_id):
            raise NewsprismError("--oidc-issuer and --oidc-client-id require each other")
        if self.oidc_issuer and not _is_secure_url(self.oidc_issuer):
            raise NewsprismError("oidc-issuer must look like https://HOST/PATH")


def _is_secure_url(url: str) -> bool:
    if not is_http_url(url):
        return False
    return urlsplit(url).scheme == "https" or is_loopback(urlsplit(url).hostname or "")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

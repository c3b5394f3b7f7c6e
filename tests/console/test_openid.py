import httpx2
import pytest
from joserfc.jwk import ECKey

from newsprism.errors import NewsprismError
from newsprism.settings import Settings
from newsprism.usecases.accounts.users import add_user
from tests.console.consoles import create_client, extract_text
from tests.console.identity_provider import CLIENT_ID, CLIENT_SECRET, run_identity_provider

CONSOLE_URL = "https://news.example"
CLAIMS = {"sub": "1", "email": "Ana@agency.example", "email_verified": True}


@pytest.fixture
def provider():
    with run_identity_provider() as provider:
        provider.claims = dict(CLAIMS)
        yield provider


@pytest.fixture
def client(open_backend, provider):
    credentials = {"oidc_client_id": CLIENT_ID, "oidc_client_secret": CLIENT_SECRET}
    backend = open_backend(oidc_issuer=provider.url, console_url=CONSOLE_URL, **credentials)
    add_user(backend.database, "ana@agency.example")
    return create_client(backend, base_url=CONSOLE_URL, follow_redirects=False)


def authorize(client):
    """Begin a sign-in, and return the callback URL that the provider redirects to."""
    url = client.get("/login/oidc?next=/watches").headers["Location"]
    with httpx2.Client(trust_env=False, verify=False) as browser:
        return browser.get(url).headers["Location"]


def test_sign_in_starts_a_session_and_binds_the_account_to_its_subject(client, provider):
    assert "Use single sign-on" in client.get("/login").text
    response = client.get(callback_url := authorize(client))
    assert response.headers["Location"] == "/watches"
    assert "; Secure" in response.headers.get_list("Set-Cookie")[0]
    assert "ana@agency.example" in extract_text(client.get("/account"))
    assert client.get(callback_url).status_code == 401
    provider.claims["sub"] = "another person with the same address"
    assert "has no account here" in client.get(authorize(client)).text


def test_name_is_read_from_user_info_if_the_token_lacks_it(client, provider):
    provider.claims, provider.user_info = {"sub": "1"}, CLAIMS | {"sub": "2"}
    assert client.get(authorize(client)).status_code == 401
    provider.user_info = CLAIMS
    assert client.get(authorize(client)).status_code == 303


def test_invalid_token_starts_no_session(client, provider):
    for claims in (
        {"nonce": "replayed"},
        {"aud": "another client"},
        {"iss": "https://other.example"},
        {"exp": 1},
        {"email_verified": False},
        {"email": "stranger@agency.example"},
        {"email": "ａna@agency.example"},
    ):
        provider.claims = CLAIMS | claims
        assert client.get(authorize(client)).status_code == 401, claims
    provider.claims, provider.signing_key = CLAIMS, ECKey.generate_key("P-256")
    assert client.get(authorize(client)).status_code == 401
    assert client.get("/api/watches").status_code == 401


def test_callback_is_bound_to_the_browser_by_state_and_pkce(client):
    first = httpx2.URL(authorize(client))
    authorize(client)
    assert "began in another browser" in client.get(first).text
    state = httpx2.URL(authorize(client)).params["state"]
    assert "invalid_grant" in client.get(first.copy_set_param("state", state)).text


def test_provider_errors_are_reported(client, provider):
    denied = httpx2.URL(authorize(client)).copy_remove_param("code")
    assert "refused the sign-in" in client.get(denied).text
    provider.shutdown()
    provider.server_close()
    assert client.get("/login/oidc").status_code == 503


@pytest.mark.parametrize("issuer", [None, "http://provider.example", "provider.example"])
def test_issuer_must_use_https(issuer):
    with pytest.raises(NewsprismError, match="oidc-issuer"):
        Settings(oidc_issuer=issuer, oidc_client_id=CLIENT_ID)

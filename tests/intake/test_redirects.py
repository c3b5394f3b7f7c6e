"""The fetcher with a mock transport and resolver. No test opens a connection or queries DNS."""

import anyio
import httpx
import pytest

from newsprism.intake.addresses import is_public_address
from newsprism.intake.fetch import Fetcher

HOSTS = {
    "news.example": ["93.184.216.34"],
    "cdn.example": ["93.184.216.35"],
    "intranet.example": ["10.0.0.5"],
    "mixed.example": ["93.184.216.36", "192.168.0.1"],
}


def fetch_mocked(url, redirects, unreachable_hosts=(), allow_private=True):
    requests = []

    async def resolve_host(host):
        return HOSTS.get(host, [host])

    def handle_request(request):
        requests.append(request)
        if request.url.host in unreachable_hosts:
            raise httpx.ConnectError("refused")
        if target := redirects.get(request.headers["host"]):
            return httpx.Response(302, headers={"location": target, "set-cookie": "a=b"})
        return httpx.Response(200, content=b"feed")

    return anyio.run(
        Fetcher(30, httpx.MockTransport(handle_request), resolve_host).fetch, url, {}, allow_private
    ), requests


@pytest.mark.parametrize(
    "host", ["intranet.example", "mixed.example", "127.0.0.1", "[::1]", "[::ffff:10.0.0.5]"]
)
def test_public_host_cannot_redirect_to_private_address(host):
    redirects = {"news.example": "https://cdn.example/", "cdn.example": f"http://{host}/"}
    response, requests = fetch_mocked("https://news.example/", redirects)
    assert response.error == "the feed redirects from a public host to a private address"
    assert len(requests) == 2


def test_allowed_private_host_can_redirect_to_private_address():
    response, _ = fetch_mocked("http://intranet.example/", {"intranet.example": "http://10.0.0.6/"})
    assert response.content == b"feed"


def test_request_uses_validated_address_and_redirect_drops_credentials():
    _, (first, second) = fetch_mocked(
        "https://me:pw@news.example/", {"news.example": "//cdn.example/f"}
    )
    assert str(second.url) == "https://93.184.216.35/f"
    assert second.headers["host"] == second.extensions["sni_hostname"] == "cdn.example"
    assert "authorization" in first.headers
    assert not {"authorization", "cookie"} & second.headers.keys()


def test_next_address_is_tried_after_connection_error():
    response, _ = fetch_mocked("http://mixed.example/", {}, unreachable_hosts=["93.184.216.36"])
    assert response.content == b"feed"


@pytest.mark.parametrize(
    ("target", "error"),
    [("file:///feed.xml", "http(s) URL"), ("/again", "more than 5"), ("http://a:b/", "URL")],
)
def test_invalid_redirect_or_redirect_loop_is_an_error(target, error):
    response, _ = fetch_mocked("https://news.example/", {"news.example": target})
    assert error in response.error


@pytest.mark.parametrize("host", ["intranet.example", "mixed.example", "127.0.0.1", "[::1]"])
def test_private_address_is_refused_without_allow_private(host):
    response, requests = fetch_mocked(f"http://{host}/", {}, allow_private=False)
    assert "--allow-private-feeds" in response.error
    assert requests == []
    assert fetch_mocked("http://news.example/", {}, allow_private=False)[0].content == b"feed"


def test_reserved_and_embedded_private_addresses_are_not_public():
    private = ["0.0.0.0", "100.64.0.1", "169.254.0.7", "224.0.0.1", "fd00::1", "fec0::1", "::"]
    embedded = ["::ffff:127.0.0.1", "::10.0.0.5", "2002:a00:5::", "64:ff9b::10.0.0.5"]
    assert not any(map(is_public_address, private + embedded))
    assert all(map(is_public_address, ["93.184.216.34", "2606:2800::1", "64:ff9b::93.184.216.34"]))

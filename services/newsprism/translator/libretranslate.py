"""A LibreTranslate server, through its endpoints `/languages` and `/translate`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx
import msgspec

from newsprism.errors import Unavailable
from newsprism.settings import TranslatorSettings
from newsprism.translator.backend import Backend, SourceText, normalize_language

T = TypeVar("T")

MAX_RESPONSE_BYTES = 2**20
_CAUSES_BY_STATUS = {
    400: "it may require --translator-api-key, or have a character limit below 400",
    403: "--translator-api-key is invalid, or this client is banned",
    404: "--translator-url must be the server's base URL",
    429: "its rate limit is exceeded",
}


class _Language(msgspec.Struct):
    code: str
    targets: tuple[str, ...] = ("en",)  # Old servers omit this field.


class _Result(msgspec.Struct, rename="camel"):
    translated_text: str


class _Server:
    def __init__(self, client: httpx.Client, settings: TranslatorSettings) -> None:
        self._client, self._settings = client, settings
        self._source_codes: dict[str | None, str] = {}  # the server's code for each language

    def translate(self, texts: list[SourceText]) -> Iterator[tuple[SourceText, str]]:
        """Send one request per text, because a server may limit the size of a batch."""
        deadline = time.monotonic() + self._settings.translator_timeout
        self._source_codes = self._source_codes or self._fetch_source_codes(deadline)
        key = self._settings.translator_api_key
        for source in texts:
            # With "auto", a server translates a language that it lacks as one that it has.
            if (code := self._source_codes.get(normalize_language(source.language))) is None:
                yield source, ""
                continue
            body = {"q": source.text, "source": code, "target": "en", "format": "text"}
            body |= {"api_key": key} if key else {}
            yield source, self._request("translate", _Result, deadline, body).translated_text

    def _fetch_source_codes(self, deadline: float) -> dict[str | None, str]:
        languages = self._request("languages", list[_Language], deadline)
        # The first code in alphabetical order wins: `pt` before `pt-BR`.
        codes = sorted((item.code for item in languages if "en" in item.targets), reverse=True)
        if not codes:
            raise Unavailable("LibreTranslate has no model that translates into English")
        return {language: code for code in codes if (language := normalize_language(code))}

    def _request(self, path: str, type: type[T], deadline: float, body: Any = None) -> T:
        """Return the decoded response. Errors omit the server's message, which may quote `body`."""
        method, content = "POST" if body else "GET", b""
        timeout = max(deadline - time.monotonic(), 0.001)
        try:
            with self._client.stream(method, path, json=body, timeout=timeout) as response:
                if (status := response.status_code) != httpx.codes.OK:
                    cause = _CAUSES_BY_STATUS.get(status, "see its log")
                    raise Unavailable(f"LibreTranslate returned HTTP {status}: {cause}")
                for chunk in response.iter_bytes():
                    if len(content := content + chunk) > MAX_RESPONSE_BYTES:
                        raise msgspec.DecodeError
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("deadline exceeded")
            return msgspec.json.decode(content, type=type)
        except httpx.TimeoutException:
            seconds = self._settings.translator_timeout
            raise Unavailable(f"LibreTranslate did not respond within {seconds:g} s") from None
        except httpx.TransportError:
            raise Unavailable("cannot connect to LibreTranslate at --translator-url") from None
        except msgspec.DecodeError:
            raise Unavailable(f"/{path} at --translator-url is not LibreTranslate's API") from None


@contextmanager
def open_libretranslate(
    settings: TranslatorSettings, transport: httpx.BaseTransport | None = None
) -> Iterator[Backend]:
    """Open the backend. No request is sent until the first translation."""
    base_url = (settings.translator_url or "").rstrip("/").removesuffix("/translate")
    with httpx.Client(base_url=base_url, transport=transport) as client:
        yield _Server(client, settings).translate

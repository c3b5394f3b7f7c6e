"""Google Translate's unofficial endpoint, through googletrans."""

from collections.abc import Iterator
from concurrent.futures import as_completed
from contextlib import contextmanager
from json import JSONDecodeError
from typing import Any

import googletrans
import httpx
from anyio.from_thread import start_blocking_portal

from newsprism.errors import Unavailable
from newsprism.translator.backend import Backend, SourceText

REFUSAL_MESSAGE = (
    "Google refused the request ({}): it blocks or throttles the unofficial endpoint that "
    "googletrans uses. Use --translator libretranslate or --translator local"
)


@contextmanager
def open_google(
    timeout: float, transport: httpx.AsyncBaseTransport | None = None
) -> Iterator[Backend]:
    """Open the backend. googletrans is asynchronous, so run an event loop in a thread."""
    # Without `raise_exception`, an HTTP error returns the input as its own translation.
    google = googletrans.Translator(raise_exception=True)
    google.client = httpx.AsyncClient(
        http2=True,
        headers=google.client.headers,
        timeout=None,
        transport=transport,
        event_hooks={"response": [_check_status]},
    )

    def translate(texts: list[SourceText]) -> Iterator[tuple[SourceText, str]]:
        pending = {
            portal.start_task_soon(google.translate, source.text, "en"): source for source in texts
        }
        try:
            for future in as_completed(pending, timeout):
                result: Any = future.result()
                yield pending[future], result.text
        except TimeoutError:
            raise Unavailable(f"Google did not respond within {timeout:g} seconds") from None
        except JSONDecodeError:
            raise Unavailable(REFUSAL_MESSAGE.format("a page instead of a translation")) from None
        except httpx.TransportError:
            raise Unavailable("cannot connect to Google") from None
        finally:
            for future in pending:
                future.cancel()

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(google):
        yield translate


async def _check_status(response: httpx.Response) -> None:
    if response.is_client_error or response.is_redirect:  # A redirect leads to a CAPTCHA.
        raise Unavailable(REFUSAL_MESSAGE.format(f"HTTP {response.status_code}"))
    if response.status_code != httpx.codes.OK:
        raise Unavailable(f"Google returned HTTP {response.status_code}")

"""A web site on loopback, whose responses a test sets."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.intake.samples import build_feed, build_item

HTML = {"Content-Type": "text/html"}
TITLE, TEASER = "Dam fails above Brenwick", "The Brenwick dam failed on Monday, officials said."
PARAGRAPHS = [
    "Water from the failed dam above Brenwick covered four villages in the valley before dawn, "
    "and rescue crews spent the morning bringing families down from their roofs by boat.",
    "Officials said that the spillway had been repaired last spring by the contractor Zentavia, "
    "which promised to help the inquiry and sent twenty trucks of drinking water.",
]


def build_page(*paragraphs, head="", title=TITLE):
    article = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        f"<!DOCTYPE html><html><head><title>{title}</title>{head}</head><body>"
        f"<nav><a href='/'>Front page</a></nav><article><h1>{title}</h1>{article}</article>"
        "<footer>All rights reserved</footer></body></html>"
    )


class WebSite(ThreadingHTTPServer):
    """`routes` maps a path to a body, to (status, headers, body), or to a function giving one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.routes, self.requests = f"http://127.0.0.1:{self.server_port}", {}, []

    def set_entry(self, title=TITLE, teaser=TEASER):
        item = build_item(title, f"{self.url}/dam", description=teaser, guid="7")
        self.routes["/feed"] = 200, {}, build_feed(item)

    def list_paths(self):
        return [path for path, _, _ in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, time.monotonic(), self.headers))
        route = self.server.routes.get(self.path, (404, {}, b""))
        route = route() if callable(route) else route
        status, headers, body = route if isinstance(route, tuple) else (200, HTML, route)
        with suppress(OSError):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode() if isinstance(body, str) else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def run_web_site():
    with WebSite() as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()

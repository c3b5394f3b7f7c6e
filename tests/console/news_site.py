"""A news site on loopback, which uses TLS and redirects to its feeds."""

import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

HOME = b"""<!doctype html><title>The Daily Loop</title>
<link rel="alternate" type="application/rss+xml" title="World" href="/moved">
<link rel="alternate" type="application/rss+xml" title="Weather" href="/broken">"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        items = "".join(f"<item><title>{title}</title></item>" for title in self.server.titles)
        feed = f"<rss version='2.0'><channel><title>Loop</title>{items}</channel></rss>".encode()
        responses = {"/": (200, HOME), "/moved": (302, b""), "/feed": (200, feed)}
        status, body = responses.get(self.path, (500, b""))
        self.send_response(status)
        self.send_header("Location", "/feed")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def news_site(authority_file):
    """Yield a server with a feed entry for each of `titles`. Write its CA to `authority_file`."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(authority_file)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        server.url = f"https://127.0.0.1:{server.server_port}"
        server.titles, server.requests = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

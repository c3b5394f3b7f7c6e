"""Loopback mocks of a webhook or chat service, and of a mail server."""

import email
import email.policy
import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class Receiver(ThreadingHTTPServer):
    """Record each JSON body with its path. Reply with `responses` in order, and then with 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.responses, self.posts = [], []
        self.before_response = lambda: None

    def pop_posts(self):
        posts, self.posts = self.posts, []
        return posts


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append(body | {"path": self.path, "headers": dict(self.headers)})
        self.server.before_response()
        status, headers = self.server.responses.pop(0) if self.server.responses else (200, {})
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def run_receiver(tls=None):
    with Receiver() as server:
        if tls:
            server.socket = tls.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Mailbox:
    """Record each email, or reject it with the SMTP reply in `data_error`."""

    def __init__(self, port):
        self.url = f"mailto://127.0.0.1:{port}?from=news@desk.example&to=editor@desk.example"
        self.emails, self.data_error = [], None
        self.recipient_errors = {}  # The reply to RCPT, by address.
        self.sender_error = None
        self.logins = []

    def authenticate(self, server, session, envelope, mechanism, credentials):
        self.logins.append(tuple(credentials))
        return AuthResult(success=credentials.password == b"p@ss/word", handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = None if self.sender_error else address
        return self.sender_error or "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.recipient_errors:
            envelope.rcpt_tos.append(address)
        return self.recipient_errors.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if not self.data_error:
            self.emails.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return self.data_error or "250 OK"


@contextmanager
def run_mail_server(**options):
    """Yield a `Mailbox`. `options` go to the aiosmtpd controller."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mailbox = Mailbox(port)
    controller = Controller(
        mailbox,
        "127.0.0.1",
        port,
        server_hostname="localhost",
        authenticator=mailbox.authenticate,
        **options,
    )
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()

"""An OpenID Connect provider on loopback, which checks the client secret and PKCE."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "newsprism", "client-secret"


class IdentityProvider(ThreadingHTTPServer):
    """Sign in anybody as `claims`, which also override the standard claims of the ID token."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signing_key = ECKey.generate_key("P-256", {"kid": "key"})
        self.claims, self.user_info, self.authorizations = {}, {}, {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            query, code = dict(parse_qsl(url.query)), secrets.token_hex()
            provider.authorizations[code] = query
            result = urlencode({"code": code, "state": query["state"], "session_state": "1"})
            return self.send_json(302, {}, Location=f"{query['redirect_uri']}?{result}")
        metadata = {
            "issuer": provider.url,
            "authorization_endpoint": f"{provider.url}/authorize",
            "token_endpoint": f"{provider.url}/token",
            "userinfo_endpoint": f"{provider.url}/userinfo",
            "jwks_uri": f"{provider.url}/keys",
            "id_token_signing_alg_values_supported": ["ES256"],
        }
        documents = {
            "/.well-known/openid-configuration": metadata,
            "/keys": {"keys": [provider.key.as_dict(private=False)]},
            "/userinfo": provider.user_info,
        }
        self.send_json(200 if url.path in documents else 404, documents.get(url.path, {}))

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        query = provider.authorizations.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(
            hashlib.sha256(form["code_verifier"].encode()).digest()
        )
        credentials = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if (
            self.headers["Authorization"] != f"Basic {credentials}"
            or query.get("code_challenge_method") != "S256"
            or query["code_challenge"] != challenge.decode().rstrip("=")
            or query["redirect_uri"] != form["redirect_uri"]
        ):
            return self.send_json(400, {"error": "invalid_grant"})
        now = int(time.time())
        claims = {"iss": provider.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60}
        claims |= {"nonce": query["nonce"], **provider.claims}
        token = jwt.encode({"alg": "ES256", "kid": "key"}, claims, provider.signing_key)
        self.send_json(200, {"access_token": "access", "token_type": "Bearer", "id_token": token})

    def send_json(self, status, body, **headers):
        self.send_response(status)
        for header in {"Content-Type": "application/json", **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def run_identity_provider():
    with IdentityProvider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.01,), daemon=True).start()
        yield provider
        provider.shutdown()

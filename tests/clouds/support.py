"""A token server for the clouds' real libraries, and a way to see what is sent."""

import contextlib
import datetime
import functools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from ..client.server import HELLO, Response
from ..wire.servers import reply

FORMATS = {
    "vertex": "gemini",
    "vertex_anthropic": "anthropic",
    "bedrock": "bedrock",
    "bedrock_anthropic": "anthropic",
    "foundry_anthropic": "anthropic",
    "azure_responses": "openai_responses",
    "azure": "compatible",
}
URL_VARIABLES = (
    "GOOGLE_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL", "AWS_ENDPOINT_URL",
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "ANTHROPIC_FOUNDRY_BASE_URL", "AZURE_OPENAI_ENDPOINT",
)  # fmt: skip
AWS_SECRET = "wJalr-aws-secret-key"


def token(number):
    return f"Zq{number}x-issued-Kp{number}w"


def answer(name):
    return Response(reply(FORMATS[name], "Hi"))


def token_in(headers):
    bearer = headers["authorization"].removeprefix("Bearer ")
    return headers.get("x-amz-security-token", bearer)


class Catcher(list):
    """The requests of `client`, which reach no network and are all refused."""

    def __init__(self):
        self.client = httpx2.Client(transport=httpx2.MockTransport(self._refuse))

    def _refuse(self, request):
        self.append(request)
        return httpx2.Response(400, json={"error": {"message": "stop here"}})


def sent_by(shop, spec, is_streamed=False, **settings):
    caught = Catcher()
    llm = shop.connect(spec, http_client=caught.client, **settings)
    with contextlib.suppress(shop.ProviderError):
        llm.stream(HELLO).finish() if is_streamed else llm.send(HELLO)
    return caught[0]


@functools.cache
def _private_key():
    return (
        rsa.generate_private_key(65537, 2048)
        .private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        .decode()
    )


class Accounts(ThreadingHTTPServer):
    """Its answer has the fields that Google, an AWS container and App Service send."""

    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.asked = []  # the path and body of each request
        self.lifetime, self.status = 36_000, 200
        self.may_answer = threading.Event()
        self.may_answer.set()
        url = f"http://127.0.0.1:{self.server_port}/token"
        self.google_file = folder / "account.json"
        account = {
            "type": "service_account",
            "project_id": "own-project",
            "client_email": "robot@own-project.example",
            "private_key": _private_key(),
            "token_uri": url,
        }
        self.google_file.write_text(json.dumps(account))
        self.variables = {
            "GOOGLE_APPLICATION_CREDENTIALS": str(self.google_file),
            "GOOGLE_CLOUD_QUOTA_PROJECT": "billed-project",
            "CLOUD_ML_REGION": "us-east5",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": url,
            "AWS_REGION": "eu-west-1",
            "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
            "IDENTITY_ENDPOINT": url,
            "IDENTITY_HEADER": "test",
            "ANTHROPIC_FOUNDRY_RESOURCE": "shop",
            "AZURE_OPENAI_ENDPOINT": "https://shop.openai.azure.com",
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        server.asked.append(self.path + body.decode())
        issued, ends_at = token(len(server.asked)), time.time() + server.lifetime
        server.may_answer.wait(30)
        if server.status is None:
            return
        fields = {
            "access_token": issued,
            "token_type": "Bearer",
            "expires_in": server.lifetime,
            "expires_on": int(ends_at),
            "AccessKeyId": "AKID",
            "SecretAccessKey": AWS_SECRET,
            "Token": issued,
            "Expiration": datetime.datetime.fromtimestamp(
                ends_at, datetime.UTC
            ).isoformat(),
        }
        if server.status != 200:
            fields = {"error": "invalid_grant", "error_description": issued}
        self.send_response(server.status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass

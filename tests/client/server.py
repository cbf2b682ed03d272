"""A loopback server that plays back responses, and ways to write them."""

import json
import ssl
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOOKUP = '{"order_id": "CN123456789", "carrier": "sf"}'
HELLO = [{"role": "user", "content": "Hello"}]


@dataclass
class Response:
    """`body` is JSON, or chunks, among which an Event or a float is waited for."""

    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    is_dropped: bool = False  # the connection closes instead of ending the response
    is_raw: bool = False  # the chunks are all that is sent, status and headers included


DROP = Response(is_dropped=True)


def chat(text=None, *calls, stop=None, tokens=(10, 5)):
    """A Chat reply. Each call is a name and argument text."""
    message = {
        "content": text,
        "tool_calls": [
            {"id": f"call_{number}", "function": {"name": name, "arguments": arguments}}
            for number, (name, arguments) in enumerate(calls)
        ],
    }
    choice = {
        "message": message,
        "finish_reason": stop or ("tool_calls" if calls else "stop"),
    }
    usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    return Response({"choices": [choice], "usage": usage})


def failure(status, message="no", headers=None, **more):
    return Response({"error": {"message": message, **more}}, status, headers or {})


def delta(text=None, stop=None):
    choice = {"delta": {"content": text}, "finish_reason": stop}
    return f"data: {json.dumps({'id': 'r', 'choices': [choice]})}\n\n".encode()


@dataclass
class Received:
    path: str
    headers: dict
    body: dict
    port: int  # the client's, which tells connections apart


class Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, responses):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.responses = list(responses)
        self.received = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.has_disconnected = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def use_tls(self, authority, host="127.0.0.1"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = self.url.replace("http", "https")
        return self

    def handle_error(self, *_):
        self.has_disconnected.set()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.received.append(
            Received(self.path, headers, body, self.client_address[1])
        )
        response = self.server.responses.pop(0)
        if callable(response):
            response = response(body)
        self.close_connection = response.is_dropped
        if response is DROP:
            return
        if not response.is_raw:
            self.send_response(response.status)
            sent = {"transfer-encoding": "chunked", **response.headers}
            for name, value in sent.items():
                self.send_header(name, value)
            self.end_headers()
        is_json = isinstance(response.body, dict)
        for chunk in [json.dumps(response.body).encode()] if is_json else response.body:
            if isinstance(chunk, threading.Event):
                chunk.wait(10)
            elif isinstance(chunk, float):
                time.sleep(chunk)
            elif response.is_raw:
                self.wfile.write(chunk)
            else:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        if not response.is_dropped:
            self.wfile.write(b"0\r\n\r\n")

    def do_CONNECT(self):
        """As a proxy, it refuses every tunnel."""
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.received.append(Received(self.path, headers, {}, 0))
        self.send_error(407)

    def finish(self):
        super().finish()
        self.server.has_disconnected.set()

    def log_message(self, *_):
        pass

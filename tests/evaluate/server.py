"""A loopback server that speaks OpenAI Chat and answers each prompt from a script."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


def says(text="Hello.", finish="stop", usage=USAGE, **message):
    message = {"role": "assistant", "content": text, **message}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return 200, {"id": "r", "choices": [choice], "usage": usage}


def calls(name, *arguments, finish="tool_calls", usage=USAGE):
    """One call for each of `arguments`, which are JSON values or text."""
    texts = [each if isinstance(each, str) else json.dumps(each) for each in arguments]
    made = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": t}}
        for n, t in enumerate(texts)
    ]
    return says(None, finish, usage, tool_calls=made)


def fails(status, message="It broke.", code=None):
    return status, {"error": {"message": message, "code": code}}


class Server(ThreadingHTTPServer):
    """`script[prompt]` lists the responses in turn; the last one repeats."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = {}
        self.default = says()
        self.before_answer = lambda prompt: None
        self.prompts, self.bodies, self.keys = [], [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that were killed leave broken pipes."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = next(m["content"] for m in body["messages"] if m["role"] == "user")
        server.prompts.append(prompt)
        server.bodies.append(body)
        server.keys.append(self.headers["authorization"])
        server.before_answer(prompt)
        left = server.script.get(prompt, [server.default])
        status, reply = left.pop(0) if len(left) > 1 else left[0]
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(content)))
        self.send_header("retry-after", "0")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass

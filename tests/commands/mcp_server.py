"""A scripted MCP server on loopback, which speaks Streamable HTTP."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def mcp_tool(name, /, **properties):
    return {"name": name, "inputSchema": {"type": "object", "properties": properties}}


class McpServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.name = "shop"
        self.tools = [mcp_tool(name) for name in ("a", "b", "c", "d", "e")]
        self.page_size = 2
        self.key = None
        self.cursors = []
        self.sends_events = False

    def page(self, cursor):
        start = int(cursor or 0)
        end = start + self.page_size
        more = {"nextCursor": str(end)} if self.tools[end:] else {}
        return {"result": {"tools": self.tools[start:end], **more}}

    def answer(self, method, params):
        if method == "tools/list":
            self.cursors.append(params.get("cursor"))
            return self.page(params.get("cursor"))
        if method != "initialize":
            return {"error": {"code": -32601, "message": "Method not found"}}
        about = {"serverInfo": {"name": self.name, "version": "1"}}
        return {
            "result": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                **about,
            }
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = 202, b""
        if self.server.key and self.headers["Authorization"] != self.server.key:
            status = 401
        elif "id" in request:
            answer = self.server.answer(request["method"], request.get("params") or {})
            status, body = (
                200,
                json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}).encode(),
            )
        kind = "application/json"
        if body and self.server.sends_events:
            kind, body = "text/event-stream", b"data: " + body + b"\n\n"
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

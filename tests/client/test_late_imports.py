"""A request imports nothing unless it holds the lock that a fork waits for."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from .server import DROP, HELLO, LOOKUP, Response, chat, delta

PROGRAM = """
import asyncio, contextlib, importlib, sys
from {package} import Error, connect, tools
from {package}.runtime.lazy import IMPORT_LOCK

class Watcher:
    def find_spec(name, path, target):
        if not IMPORT_LOCK._is_owned():
            print(name)

async def main():
    async with llm:
        for _ in range(2):
            with contextlib.suppress(Error):
                await llm.asend({hello}, tools.TOOLS)
        await llm.astream({hello}).finish()

sys.meta_path.insert(0, Watcher)
llm = connect("compatible:m", max_retries=0, base_url={url!r}, transport={transport!r})
llm.send({hello}, tools.TOOLS)
asyncio.run(main())
for name in {late}:
    importlib.import_module(name)
sys.meta_path.remove(Watcher)
"""


def imported_in_functions(shop):
    """The libraries that the runtime imports on first use, on whichever rare path."""
    for path in Path(shop.__file__).parent.glob("runtime/**/*.py"):
        for function in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
                for node in ast.walk(function):
                    if isinstance(node, ast.Import):
                        yield from (alias.name for alias in node.names)
                    elif isinstance(node, ast.ImportFrom) and not node.level:
                        yield node.module


@pytest.mark.parametrize("is_secure", [False, True], ids=["http", "https"])
def test_requests_import_only_under_the_lock(
    shop, serve, transport, authority, is_secure
):
    call = chat(None, ("lookup_order", LOOKUP))
    server = serve(call, call, DROP, Response([delta("Hi", "stop")]))
    if is_secure:
        server.use_tls(authority, "localhost")
    late = sorted(set(imported_in_functions(shop)))
    assert "hashlib" in late
    url = server.url.replace("127.0.0.1", "localhost")
    program = PROGRAM.format(
        package=shop.__name__, url=url, transport=transport, hello=HELLO, late=late
    )
    folder = Path(shop.__file__).parent.parent
    command = [sys.executable, "-c", program]
    printed = subprocess.check_output(command, cwd=folder, text=True, timeout=60)
    assert " ".join(printed.split()) == ""

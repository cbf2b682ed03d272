"""A tool for each operation of an OpenAPI 3.0 or 3.1 document.

`parts` reads the document and follows its references, `schemas` makes each tool's
schemas self-contained, and `operations` turns parameters and bodies into arguments.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...diagnostics import Oddity
from ...model.names import digest
from ..source import Source, Tool
from .operations import Api, Operation
from .parts import Files, Part

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")


def read_openapi(path: Path, ref_root: Path | None, out: Path) -> Source:
    """References may lead to other files only under `ref_root`. Raises Failure."""
    root = Files(ref_root).open(path)
    _check_version(root)
    operations = list(_operations(root))
    if not operations:
        remedy = "Name the document that has the 'paths'."
        raise root.failure("no-tools", "it has no operations", remedy)
    oddities: list[Oddity] = []
    api = Api(root, oddities)
    uses = Counter(each.part["operationId"].text() for each in operations)
    tools = []
    for each in operations:
        name = each.part["operationId"].text()
        if not name or uses[name] > 1:
            name = "_".join(re.findall(r"\w+", f"{name} {each.method} {each.path}"))
        tags = [tag.text() for tag in each.part["tags"].members()]
        tools.append(Tool(name, partial(api.spec, name, each), tags))
    address = digest(Path(os.path.relpath(path, out)).as_posix())[:8]
    return Source(root["info"]["title"].text() or path.name, address, tools, oddities)


def _check_version(root: Part) -> None:
    version = root["openapi"].text() or root["swagger"].text()
    if not version:
        message = "it has no 'openapi' key, so it is no OpenAPI document"
        raise root.failure(
            "bad-openapi", message, "If it is a spec, run codegen build."
        )
    if not re.match(r"3\.[01](\.|$)", version):
        message = f"it is of version {version}, and only OpenAPI 3.0 and 3.1 are read"
        raise root.failure("bad-openapi", message, "Convert it to one of those.")


def _operations(root: Part) -> Iterator[Operation]:
    for path, item in root["paths"].entries():
        if not path.startswith("x-"):
            item = item.resolved()
            for method, part in item.entries():
                if method in _METHODS:
                    yield Operation(method, path, item, part)

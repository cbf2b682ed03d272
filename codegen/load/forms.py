"""Finds the tools in a document, whichever vendor's form they are written in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..diagnostics import Diagnostic
from ..schema.walk import escape
from .document import Document, steps
from .drafts import Draft
from .keywords import CONSTRAINTS, brief, broken_entries
from .typos import fold, is_slip

SCHEMA_KEYS = (
    "parameters",
    "inputSchema",
    "input_schema",
    "parametersJsonSchema",
    "parameters_json_schema",
)
RESULT_KEYS = (
    "result",
    "outputSchema",
    "output_schema",
    "response",
    "responseJsonSchema",
    "response_json_schema",
)
_ANSWER_KEY = "output"
_PROTOBUF_WRAPPERS = ("functionDeclarations", "function_declarations")
_WRAPPERS = (
    "result",
    "toolConfig",
    "tools",
    "functions",
    "function",
    "toolSpec",
    *_PROTOBUF_WRAPPERS,
)
# What vendors put beside a tool's name that says nothing about its arguments.
_ENVELOPE_KEYS = frozenset(
    [
        "name",
        "description",
        "title",
        "type",
        "strict",
        "$schema",
        "$defs",
        "definitions",
        "annotations",
        "http",
        "icons",
        "execution",
        "_meta",
        "cache_control",
        "defer_loading",
        "input_examples",
        "examples",
        "allowed_callers",
        "eager_input_streaming",
        "behavior",
        "metadata",
        "tags",
    ]
) | {*SCHEMA_KEYS, *RESULT_KEYS}
_LIBRARY_KEYS = frozenset({"$defs", "definitions", "components"})
_OPENAPI_KEYS = frozenset({"openapi", "swagger"})
# What a file of definitions may say of itself.
_ABOUT_LIBRARY = frozenset({"title", "description", "openapi", "swagger", "info", "id"})
_SHAPE = "A tool is {name, description, parameters}."


@dataclass(eq=False)
class Entry:
    """A tool as its author wrote it, or what stands where one should."""

    document: Document
    pointer: str
    name: str = ""
    description: str = ""
    strict: bool | None = None
    schema_pointer: str | None = None  # None when there is no schema
    is_answer: bool = False
    draft: Draft = Draft.MODERN  # unless the schema declares another
    result_key: str = ""  # if the tool has a schema for its result
    result_draft: Draft = Draft.MODERN
    # Without an envelope, a document is a tool only if no other refers to it.
    enveloped: bool = True
    faults: list[Diagnostic] = field(default_factory=list)

    @property
    def result_pointer(self) -> str | None:
        return f"{self.pointer}/{self.result_key}" if self.result_key else None

    def report(self, step: str, rule: str, message: str, remedy: str) -> None:
        place = self.document.place(self.pointer + step)
        self.faults.append(Diagnostic(place, rule, message, remedy))


def entries(document: Document) -> list[Entry]:
    data = document.data
    if isinstance(data, dict) and "paths" in data and data.keys() & _OPENAPI_KEYS:
        api = Entry(document, "", document.path.stem, enveloped=False)
        remedy = f"Write specs from it with codegen import --openapi {document.path}."
        api.report("", "not-a-tool", "this is an OpenAPI document, not a spec", remedy)
        return [api]
    found = list(_search(document, data, "", Draft.MODERN))
    if any(entry.enveloped for entry in found) or not found:
        return found
    entry = Entry(document, "", document.path.stem, enveloped=False)
    keys = data.keys() if isinstance(data, dict) else set()
    is_schema = keys & CONSTRAINTS and not isinstance(data.get("name"), str)
    if is_schema and data.get("type") != "function":
        title = data.get("title")
        entry.name = title.strip() if _is_name(title) else entry.name
        entry.schema_pointer, entry.draft = "", _draft_of(data, Draft.MODERN)
        _read_strict(entry, data)
    elif keys & _LIBRARY_KEYS and all(
        key.startswith(("x-", "_", "$"))
        for key in keys - _LIBRARY_KEYS - _ABOUT_LIBRARY
    ):
        return []
    else:
        entry.faults = [fault for stray in found for fault in stray.faults]
    return [entry]


def _search(
    document: Document, value: Any, pointer: str, draft: Draft
) -> Iterator[Entry]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _search(document, item, f"{pointer}/{index}", draft)
        return
    fields = value if isinstance(value, dict) else {}
    has_schema = any(key in fields for key in SCHEMA_KEYS) or _is_answer(fields)
    wrappers = [key for key in _WRAPPERS if isinstance(fields.get(key), (dict, list))]
    if "result" in wrappers and isinstance(fields.get("name"), str):
        # Beside a name it is a schema, unless it holds tools as a JSON-RPC reply's does.
        inside = _search(document, fields["result"], f"{pointer}/result", draft)
        if has_schema or not any(entry.enveloped for entry in inside):
            wrappers.remove("result")
    if wrappers and not has_schema:
        for key in wrappers:
            inner = Draft.PROTOBUF if key in _PROTOBUF_WRAPPERS else draft
            for entry in _search(document, fields[key], f"{pointer}/{key}", inner):
                if key in ("function", "toolSpec"):
                    wrapper = _beside_wrapper(Entry(document, pointer), fields)
                    entry.faults += wrapper.faults
                    if entry.strict is None:
                        entry.strict = wrapper.strict
                yield entry
    elif has_schema or isinstance(fields.get("name"), str):
        yield _tool(Entry(document, pointer, draft=draft), fields)
    elif fields.keys() != {"cachePoint"}:  # a marker that may stand among tools
        stray = Entry(document, pointer, enveloped=False)
        stray.report("", "not-a-tool", f"{brief(value)} is not a tool", _SHAPE)
        yield stray


def _is_answer(fields: dict[str, Any]) -> bool:
    """Beside a tool's own schema, `output` is a note of its author's."""
    return (
        "name" in fields
        and isinstance(fields.get(_ANSWER_KEY), dict)
        and fields.keys().isdisjoint(SCHEMA_KEYS)
    )


def _beside_wrapper(wrapper: Entry, fields: dict[str, Any]) -> Entry:
    """What was indented too little, past the wrapper around one tool."""
    others = {key: value for key, value in fields.items() if key not in _WRAPPERS}
    _check_keys(wrapper, others, has_schema=True)
    _read_strict(wrapper, fields)
    return wrapper


def _read_strict(entry: Entry, fields: dict[str, Any]) -> None:
    strict = fields.get("strict")
    if isinstance(strict, bool | None):
        entry.strict = strict
    else:
        message = f"'strict' must be true or false, not {brief(strict)}"
        entry.report("/strict", "invalid-tool", message, "Write one, without quotes.")


def _tool(entry: Entry, fields: dict[str, Any]) -> Entry:
    name, description = fields.get("name"), fields.get("description")
    entry.is_answer = _is_answer(fields)
    if _is_name(name):
        entry.name = fields["name"]
        if not entry.is_answer and (foreign := _foreign_key(entry, fields)):
            message = f"this has no schema, and {foreign!r} is not a key of a tool"
            remedy = f"{_SHAPE} Move other files out of the specs, or --exclude them."
            entry.report("", "not-a-tool", message, remedy)
            entry.enveloped = False
            return entry
    else:
        step = "/name" if "name" in fields else ""
        message = f"a tool's 'name' must be text, not {brief(name)}"
        entry.report(step, "invalid-tool", message, _SHAPE)
        entry.enveloped = "name" in fields  # or else a file of shared `parameters`
    if isinstance(description, str):
        entry.description = description
    elif description is not None:
        message = f"'description' must be text, not {brief(description)}"
        entry.report("/description", "invalid-tool", message, "Put it in quotes.")
    _read_strict(entry, fields)
    if not entry.is_answer:
        _find_result(entry, fields)
    keys = (_ANSWER_KEY,) if entry.is_answer else SCHEMA_KEYS
    given = [key for key in keys if fields.get(key) is not None]
    if len(given) > 1:
        message = f"both {given[0]!r} and {given[1]!r} hold a schema"
        entry.report(f"/{given[1]}", "invalid-tool", message, "Remove one.")
    if given:
        key, schema = given[0], fields[given[0]]
        entry.schema_pointer = f"{entry.pointer}/{key}"
        entry.draft = (
            _draft_of(schema, entry.draft) if key == "parameters" else Draft.MODERN
        )
        if isinstance(schema, dict) and schema.keys() == {"json"}:  # a wrapper
            entry.schema_pointer += "/json"
    elif (kind := fields.get("type")) not in (None, "function", "custom"):
        message = f"a tool of type {brief(kind)} has no schema to compile"
        remedy = "Put the schema under 'parameters', or leave out a vendor's own tool."
        entry.report("/type", "invalid-tool", message, remedy)
    _check_keys(entry, fields, has_schema=bool(given))
    return entry


def _find_result(entry: Entry, fields: dict[str, Any]) -> None:
    given = (key for key in RESULT_KEYS if isinstance(fields.get(key), dict))
    entry.result_key = key = next(given, "")
    if key in ("result", "response"):  # Like `parameters`, these may be in any dialect.
        entry.result_draft = _draft_of(fields[key], entry.draft)


def _foreign_key(entry: Entry, fields: dict[str, Any]) -> str | None:
    """What shows that something with a name, such as a package.json, is no tool."""
    if not fields.keys().isdisjoint(SCHEMA_KEYS) or fields.get("type") == "function":
        return None
    if any(step in _WRAPPERS for step in steps(entry.pointer)):
        return None
    if not isinstance(fields.get("result", {}), dict | None):
        return "result"
    foreign = (
        key
        for key, value in _unknown(fields).items()
        if key not in CONSTRAINTS | entry.document.valueless
        and not _misspelt(key, value, has_schema=False)
    )
    return next(foreign, None)


def _unknown(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in fields.items()
        if key not in _ENVELOPE_KEYS and not key.startswith(("x-", "_"))
    }


def _check_keys(entry: Entry, fields: dict[str, Any], has_schema: bool) -> None:
    """Refuses what would otherwise lose the schema or a part of it."""
    broken = dict(broken_entries(fields, _ENVELOPE_KEYS, entry.document))
    for key, value in _unknown(fields).items():
        step = f"/{escape(key)}"
        if key in broken:
            entry.report(step, *broken[key].args)
        elif key in CONSTRAINTS:
            message = f"{key!r} stands outside the schema, so it would check nothing"
            home = _ANSWER_KEY if entry.is_answer else "parameters"
            entry.report(step, "misplaced-keyword", message, f"Move it into {home!r}.")
        elif meant := _misspelt(key, value, has_schema):
            message = f"{key!r} is not a key of a tool, so it would be ignored"
            remedy = f"Write {meant!r}, or put 'x-' before it if it is an annotation."
            entry.report(step, "misspelt-keyword", message, remedy)


def _misspelt(key: str, value: Any, has_schema: bool) -> str | None:
    for known in (*SCHEMA_KEYS, "description", "required"):
        if is_slip(fold(key), fold(known)):
            return known
    # Such as `params` or `schema`: the tool would lose all its arguments.
    return "parameters" if not has_schema and isinstance(value, (dict, list)) else None


def _draft_of(schema: Any, otherwise: Draft) -> Draft:
    is_protobuf = isinstance(schema, dict) and schema.get("type") == "OBJECT"
    return Draft.PROTOBUF if is_protobuf else otherwise


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())

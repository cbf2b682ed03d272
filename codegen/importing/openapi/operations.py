"""One operation as a spec: its arguments, where each goes, and its result."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...diagnostics import Oddity
from ...model.names import Namespace
from ...schema.walk import ANNOTATIONS
from ..nulls import without_null
from .credentials import is_credential
from .parts import Part
from .schemas import REQUEST, RESPONSE, Schemas

_PLACES = ("path", "query", "header", "cookie")
_IGNORED_HEADERS = ("accept", "content-type")  # OpenAPI says to ignore them.
_SERIALISATION = ("style", "explode", "allowReserved")
_JSON = r"(application/(.+\+)?json|text/json|\*/\*)\s*(;|$)"
# The best first.
_MEDIA_TYPES = ("application/json", _JSON, "application/x-www-form", "multipart/", "")
_PLAIN_OBJECT = ANNOTATIONS | {"type", "properties", "required", "nullable", "example"}


class Operation(NamedTuple):
    method: str
    path: str
    item: Part  # what the operations of one path share
    part: Part


class Argument(NamedTuple):
    goes: dict[str, Any]  # `in`, and `name` unless it is the whole body
    schema: Any
    is_required: bool


class Api:
    def __init__(self, root: Part, oddities: list[Oddity]) -> None:
        self._root = root
        self._schemas = Schemas(root)
        self._oddities = oddities

    def spec(self, name: str, operation: Operation) -> dict[str, Any]:
        """Raises Failure."""
        part = operation.part
        part.check_values()
        http: dict[str, Any] = {
            "method": operation.method.upper(),
            "path": operation.path,
        }
        found = list(self._parameters(operation, http))
        arguments = _by_name(found + self._body(part["requestBody"].resolved(), http))
        http["arguments"] = {key: each.goes for key, each in arguments.items()}
        parameters = {
            "type": "object",
            "properties": {key: each.schema for key, each in arguments.items()},
            "required": [key for key, each in arguments.items() if each.is_required],
            "additionalProperties": False,  # Any other would have nowhere to go.
        }
        spec = {
            "name": name,
            "description": _description(operation),
            "http": http,
            "parameters": self._schemas.complete(parameters),
        }
        if result := self._result(part["responses"]):
            spec["result"] = self._schemas.complete(result)
        return spec

    def _parameters(
        self, operation: Operation, http: dict[str, Any]
    ) -> Iterator[Argument]:
        declared = {}
        for owner in (operation.item, operation.part):  # The operation's own win.
            for written in owner["parameters"].members():
                part = written.resolved()
                place, name = part["in"].text(), part["name"].text()
                if place not in _PLACES or not name:
                    message = f"a parameter needs a 'name', and an 'in' out of {', '.join(_PLACES)}"
                    raise part.failure("bad-openapi", message, "Correct the document.")
                declared[place, name.lower() if place == "header" else name] = written
        for name in dict.fromkeys(re.findall(r"\{([^{}]+)\}", operation.path)):
            if ("path", name) not in declared:
                schema = {"type": "string", "minLength": 1}
                yield Argument({"in": "path", "name": name}, schema, True)
        for (place, key), written in declared.items():
            part = written.resolved()
            goes = {"in": place, "name": part["name"].text()}
            if is_credential(place, goes["name"], self._root):
                http.setdefault("credentials", []).append(goes)
                self._warn_of_credential(part, goes)
            elif place != "header" or key not in _IGNORED_HEADERS:
                yield self._parameter(written, goes)

    def _parameter(self, written: Part, goes: dict[str, Any]) -> Argument:
        part = written.resolved()
        part.check_values()
        goes |= {key: part[key].value for key in _SERIALISATION if key in part.value}
        is_required = goes["in"] == "path" or part["required"].flag()
        if media := _best_media(part):
            goes["contentType"] = media
            schema = self._schemas.copy(part["content"][media]["schema"], REQUEST)
        else:
            schema = self._schemas.copy(part["schema"], REQUEST)
            schema = _as_text(schema, goes["in"], is_required)
        notes = {key: part[key].value for key in ("example", "deprecated")}
        description = written["description"].text() or part["description"].text()
        schema = _with_notes(schema, description=description, **notes)
        return Argument(goes, schema, is_required)

    def _body(self, body: Part, http: dict[str, Any]) -> list[Argument]:
        """An argument for each property if that says the same, or else one for it all."""
        if not (media := _best_media(body)):
            return []
        http["contentType"] = media
        if encoding := body["content"][media]["encoding"].mapping():
            http["encoding"] = encoding
        part = body["content"][media]["schema"]
        schema = self._schemas.copy(part, REQUEST)
        whole = schema
        if isinstance(schema, dict) and schema.keys() - ANNOTATIONS == {"$ref"}:
            whole = self._schemas.copy(part.target(), REQUEST)
        is_required = body["required"].flag()
        if _is_plain_object(whole) and (is_required or not whole.get("required")):
            return [
                Argument(
                    {"in": "body", "name": name},
                    child,
                    name in whole.get("required", ()),
                )
                for name, child in whole["properties"].items()
            ]
        if not schema and not re.match(_JSON, media):
            schema = {"type": "string"}
        schema = _with_notes(schema, description=body["description"].text())
        return [Argument({"in": "body"}, schema, is_required)]

    def _result(self, responses: Part) -> Any:
        """The JSON of a successful response, whichever its status is."""
        schemas = []
        for status, response in responses.entries():
            if status.startswith("2"):
                response = response.resolved()
                if re.match(_JSON, media := _best_media(response)):
                    part = response["content"][media]["schema"]
                    if (schema := self._schemas.copy(part, RESPONSE)) not in schemas:
                        schemas.append(schema)
        if not schemas or {} in schemas or True in schemas:
            return None
        return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}

    def _warn_of_credential(self, part: Part, goes: dict[str, Any]) -> None:
        message = f"the {goes['in']} parameter {goes['name']!r} is taken for a credential, and is no argument"
        remedy = "Add it when you send the request. The spec lists it under http.credentials."
        locate = part.document.place
        self._oddities.append(
            Oddity(locate, part.pointer, "credential", message, remedy)
        )


def _by_name(arguments: list[Argument]) -> dict[str, Argument]:
    """Arguments that would share a name each get their place before it."""
    wanted = [each.goes.get("name", "body") for each in arguments]
    uses = Counter(wanted)
    free = Namespace(name for name in uses if uses[name] == 1)
    return {
        name if uses[name] == 1 else free.claim(f"{each.goes['in']}_{name}"): each
        for name, each in zip(wanted, arguments, strict=True)
    }


def _as_text(schema: Any, place: str, is_required: bool) -> Any:
    """A URL or a header cannot say null, and an empty list or path step is not sent."""
    schema = without_null(schema)
    if not isinstance(schema, dict) or schema.keys() & {"enum", "format"}:
        return schema
    if schema.get("type") == "array" and is_required:
        return schema | {"minItems": schema.get("minItems") or 1}
    if schema.get("type") == "string" and place == "path":
        return schema | {"minLength": schema.get("minLength") or 1}
    return schema


def _best_media(part: Part) -> str:
    offered = part["content"].mapping()
    fitting = (m for wanted in _MEDIA_TYPES for m in offered if re.match(wanted, m))
    return next(fitting, "")


def _is_plain_object(schema: Any) -> bool:
    """Whether a schema says nothing beyond its properties, and which are required."""
    if not isinstance(schema, dict) or not schema.get("properties"):
        return False
    required = schema.get("required", [])
    return (
        schema.keys() <= _PLAIN_OBJECT | {"additionalProperties"}
        and schema.get("type", "object") == "object"
        and schema.get("additionalProperties", False) is False
        and isinstance(required, list)
        and set(required) <= schema["properties"].keys()
    )


def _with_notes(schema: Any, **notes: Any) -> Any:
    given = {key: note for key, note in notes.items() if note not in (None, "")}
    return schema | given if isinstance(schema, dict) else schema


def _description(operation: Operation) -> str:
    def texts(part: Part) -> list[str]:
        both = part["summary"].text(), part["description"].text()
        return list(dict.fromkeys(filter(None, both)))

    notice = ["Deprecated."] if operation.part["deprecated"].flag() else []
    return "\n\n".join(notice + (texts(operation.part) or texts(operation.item)))

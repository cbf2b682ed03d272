"""Specs for functions and classes, from pydantic's schemas and their docstrings."""

import contextlib
import inspect
import json
import re
import typing
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import docstring_parser
import pydantic
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import core_schema

from ...diagnostics import Failure, Oddity, Place
from ...schema.patterns import PatternError
from ...schema.walk import Schema, map_children, target, without
from ..nulls import without_null
from ..pattern_engines import PYTHON, RUST, to_ecma

# A comment that only `re` takes, which marks a pattern as one that `re` runs.
_FOR_RE = "(?#re)"
_FLAGS = {"a": re.ASCII, "i": re.I, "m": re.M, "s": re.S, "x": re.X}
# A framework passes these itself.
_CONTEXTS = re.compile(r"(agents|fastmcp|mcp|pydantic_ai)\..*Context(Wrapper)?(\[|$)")
# In the Google, NumPy and Sphinx styles. The parser does not say where a section stands,
# and writing a docstring back from its parts would lose those that it does not know.
_ARGUMENT_SECTION = re.compile(
    r"^(Args|Arguments|Attributes|Parameters|Params):\n(( .*)?\n)+"
    r"|^(Attributes|Parameters)\n-+\n((?!.*\n-+\n).*\n)+"
    r"|^:param .*\n(( |:type ).*\n)*",
    re.MULTILINE,
)


class Subject(NamedTuple):
    """What is being imported, for the messages about it."""

    place: Place
    oddities: list[Oddity]

    def failure(self, rule: str, message: str, remedy: str) -> Failure:
        return Failure.of(self.place, rule, message, remedy)

    def warn(self, rule: str, message: str, remedy: str) -> None:
        oddity = Oddity(self._locate, "", rule, message, remedy)
        self.oddities.append(oddity)

    def _locate(self, pointer: str) -> Place:
        return self.place

    @contextlib.contextmanager
    def running(self, problem: str) -> Iterator[None]:
        """The user's code runs here, and may raise anything."""
        try:
            yield
        except Failure:
            raise
        except (Exception, SystemExit) as error:
            cause = str(error).partition("\n")[0].partition(". Set `arbitrary")[0]
            message = f"{problem}: {type(error).__name__}: {cause}"
            remedy = "Correct that, and run codegen in the environment that your code runs in."
            raise self.failure("bad-python", message, remedy) from None


def function_spec(function: Callable[..., Any], subject: Subject) -> dict[str, Any]:
    hints = typing.get_type_hints(function, include_extras=True)
    schema = _json_schema(_with_keywords(function, hints, subject), subject)
    for name, child in schema["properties"].items():
        # Several frameworks read `Annotated[int, "How many."]` as a description.
        for extra in getattr(hints.get(name), "__metadata__", ()):
            if isinstance(extra, str):
                child.setdefault("description", extra)
    spec = _documented(schema, inspect.getdoc(function))
    spec["parameters"] = plainly_optional(spec["parameters"])
    if hints.get("return", Any) not in (Any, type(None)):
        try:
            with subject.running("its result has no JSON Schema"):
                spec["result"] = _json_schema(hints["return"], subject, "serialization")
        except Failure as failure:
            remedy = "The spec has no 'result'. Its arguments are not affected."
            subject.warn("no-result", failure.diagnostics[0].message, remedy)
    return spec


def class_spec(cls: type, subject: Subject) -> dict[str, Any]:
    schema = _json_schema(cls, subject)
    if "$ref" in schema:  # It is recursive.
        schema = schema["$defs"][target(schema)] | without(schema, "$ref")
    return _documented(schema, schema.get("description"))


def plainly_optional(
    schema: dict[str, Any], defaulting_to_none: Collection[str] = ()
) -> dict[str, Any]:
    """A function cannot tell None from its default None, so leaving it out says both."""
    properties = dict(schema.get("properties", {}))
    required = schema.get("required", [])
    for name, child in properties.items():
        default = child.get("default", ...) if isinstance(child, dict) else ...
        if default is None or name in defaulting_to_none:
            properties[name] = without_null(child)
        if default is not ... or name in defaulting_to_none:
            required = [other for other in required if other != name]
    changed = {"properties": properties, "required": required}
    return {key: changed.get(key, value) for key, value in schema.items()}


def with_ecma_patterns(schema: Schema, subject: Subject) -> Any:
    if isinstance(schema, bool):
        return schema
    schema = map_children(schema, lambda _, child: with_ecma_patterns(child, subject))
    if "pattern" in schema:
        schema["pattern"] = _ecma(schema["pattern"], subject)
    if patterned := schema.get("patternProperties"):
        schema["patternProperties"] = {
            _ecma(pattern, subject): child for pattern, child in patterned.items()
        }
    return schema


def _ecma(pattern: str, subject: Subject) -> str:
    try:
        try:
            RUST.compile(pattern)
        except PatternError:
            return to_ecma(pattern, PYTHON)
        return to_ecma(pattern, RUST)
    except PatternError as error:
        message = f"the pattern {pattern.removeprefix(_FOR_RE)} cannot be kept: {error}"
        remedy = "Write it without that part, or leave the tool out with --only."
        raise subject.failure("invalid-pattern", message, remedy) from None


def _with_keywords(
    function: Callable[..., Any], hints: dict[str, Any], subject: Subject
) -> Callable[..., None]:
    """A stand-in that takes by keyword all that a model passes to the function."""
    parameters = []
    for name, each in inspect.signature(function).parameters.items():
        if each.kind is each.VAR_POSITIONAL:
            message = f"*{name} has no name that a model could pass it by"
            raise subject.failure("bad-python", message, "Take a list instead.")
        if name not in hints and each.kind is not each.VAR_KEYWORD:
            message = f"the parameter {name!r} has no type"
            remedy = "Annotate it, with Any if it takes anything."
            raise subject.failure("bad-python", message, remedy)
        if not _is_context(hints.get(name)):
            parameters.append(each.replace(kind=max(each.kind, each.KEYWORD_ONLY)))

    def stand_in() -> None: ...

    stand_in.__annotations__ = without(hints, "return")
    stand_in.__module__ = function.__module__
    stand_in.__dict__["__signature__"] = inspect.Signature(parameters)
    return stand_in


def _is_context(hint: Any) -> bool:
    """Also inside `Annotated` or `| None`."""
    name = f"{getattr(hint, '__module__', '')}.{getattr(hint, '__name__', '')}"
    return bool(_CONTEXTS.match(name)) or any(map(_is_context, typing.get_args(hint)))


def _documented(schema: dict[str, Any], docstring: str | None) -> dict[str, Any]:
    """What a docstring says of an argument moves to it. The rest describes the tool."""
    description, properties = docstring or "", schema.get("properties", {})
    for each in docstring_parser.parse(description).params:
        if each.description and each.arg_name in properties:
            child = properties[each.arg_name]
            texts = dict.fromkeys([child.get("description"), each.description])
            child["description"] = "\n".join(filter(None, texts))

    def unless_moved(section: re.Match[str]) -> str:
        return "" if docstring_parser.parse(f"\n{section[0]}").params else section[0]

    description = _ARGUMENT_SECTION.sub(unless_moved, f"{description}\n").strip()
    parameters = without(schema, "title", "description")
    return {"description": description, "parameters": parameters}


def _json_schema(
    hint: Any, subject: Subject, mode: JsonSchemaMode = "validation"
) -> dict[str, Any]:
    generator = _Generator()
    adapter = pydantic.TypeAdapter(hint)
    adapter.rebuild()
    schema = generator.generate(adapter.core_schema, mode)
    for name in generator.validators if mode == "validation" else ():
        message = f"the validator {name} is code, which a spec cannot hold"
        subject.warn("python-validator", message, "Run it in your handler.")
    rewritten: dict[str, Any] = with_ecma_patterns(schema, subject)
    return rewritten


class _Generator(GenerateJsonSchema):
    """Says what pydantic checks but leaves out of its own schemas."""

    def __init__(self) -> None:
        super().__init__()
        self.validators: list[str] = []
        self._engine = "rust-regex"

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        if isinstance(validator := schema.get("function"), dict):
            function = validator["function"]
            if inspect.isroutine(function) and not _is_pydantics(function):
                self.validators.append(function.__qualname__)
        outer = self._engine
        if "config" in schema:
            self._engine = schema["config"].get("regex_engine", "rust-regex")
        try:
            return super().generate_inner(schema)
        finally:
            self._engine = outer

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        result = super().default_schema(schema)
        default = self.get_default_value(schema)
        try:
            json.dumps(default, allow_nan=False, default=str, skipkeys=True)
        except ValueError:  # JSON has no infinity and no NaN.
            result.pop("default", None)
        return result

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        result = super().str_schema(schema)
        pattern = schema.get("pattern")
        if isinstance(pattern, re.Pattern):
            flags = "".join(k for k, flag in _FLAGS.items() if pattern.flags & flag)
            result["pattern"] = _FOR_RE + f"(?{flags})" * bool(flags) + pattern.pattern
        elif pattern and schema.get("regex_engine", self._engine) == "python-re":
            result["pattern"] = _FOR_RE + pattern
        return result

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        result = super().dict_schema(schema)
        if "patternProperties" in result:
            result["additionalProperties"] = False
        elif schema.get("keys_schema", {}).get("type") == "int":
            result["propertyNames"] = {"pattern": "^-?[0-9]+$"}
        return result

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        result = super().decimal_schema(schema)
        for choice in result.get("anyOf", ()):
            if choice["type"] == "string":
                choice.setdefault("pattern", r"^-?[0-9]+(\.[0-9]+)?$")
        return result

    def tagged_union_schema(
        self, schema: core_schema.TaggedUnionSchema
    ) -> JsonSchemaValue:
        result = super().tagged_union_schema(schema)
        if tag := result.pop("discriminator", None):  # even if it has a default
            result |= {"type": "object", "required": [tag["propertyName"]]}
        return result

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # It would only repeat the name.


def _is_pydantics(function: Callable[..., Any]) -> bool:
    return str(getattr(function, "__module__", "")).partition(".")[0] == "pydantic"

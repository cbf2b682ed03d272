"""What a case expects: whether it could be met, and whether a call meets it."""

import contextlib
import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from ..load.document import MISSING, within
from ..load.typos import suggest
from ..schema.walk import escape
from .package import Package

Complain: TypeAlias = Callable[[str, str, str], None]  # rule, message, remedy
Difference: TypeAlias = tuple[str, str]  # path, message


@dataclass(frozen=True)
class Expectation:
    tool: str | None  # None: no tool should be called
    arguments: dict[str, Any] | None = None
    ignored: tuple[str, ...] = ()


def read_expectation(
    fields: dict[str, Any], package: Package, complain: Complain
) -> Expectation | None:
    tool, arguments = fields.get("tool"), fields.get("arguments")
    ignored = fields.get("ignore") or []
    if ignored and arguments is None:
        complain("bad-expectation", "ignore is given without arguments", "")
    if (
        tool is None
        or tool is False
        or (tool == "none" and tool not in package.properties)
    ):
        if arguments not in (None, {}):
            remedy = 'Name the tool that they are for, with "tool".'
            complain("bad-expectation", "arguments are expected, but no tool", remedy)
        return Expectation(None) if "tool" in fields else None
    if isinstance(tool, list) or isinstance(arguments, list):
        remedy = 'If any one of them is right, list them under "any_of".'
        complain("bad-expectation", "a case cannot expect several calls", remedy)
        return None
    if not isinstance(tool, str) or tool not in package.properties:
        otherwise = "Name one tool of the specs, or write null to expect no call."
        remedy = suggest(str(tool), package.properties, otherwise)
        complain("unknown-tool", f"no tool is named {tool!r}", remedy)
        return None
    if arguments is None:
        return Expectation(tool)
    if isinstance(arguments, str):  # as many logs hold them
        with contextlib.suppress(ValueError):
            arguments = package.json.decode(arguments)
    if not isinstance(arguments, dict):
        complain("bad-expectation", "arguments must be a JSON object", "")
        return None
    names = map(str, ignored if isinstance(ignored, list) else [ignored])
    expected = Expectation(tool, arguments, tuple(names))
    _check_arguments(tool, expected, package, complain)
    return expected


def _check_arguments(
    tool: str, expected: Expectation, package: Package, complain: Complain
) -> None:
    for name in set(expected.ignored) - package.properties[tool]:
        remedy = suggest(name, package.properties[tool], "Remove it from ignore.")
        complain("bad-expectation", f"{tool} has no property {name!r}", remedy)
    try:
        package.tools.by_name(tool).from_dict(expected.arguments)
    except package.api.InvalidArguments as error:
        for problem in error.problems:
            if not any(within(problem.path, f"/{escape(n)}") for n in expected.ignored):
                message = f"no valid call to {tool} has these arguments: {problem}"
                remedy = 'Correct them, or list the property under "ignore".'
                complain("bad-expectation", message, remedy)


def differences(expected: Expectation, text: str, package: Package) -> list[Difference]:
    """Where the arguments of a valid call to the expected tool are other than expected."""
    assert expected.arguments is not None
    read = package.tools.by_name(expected.tool).from_dict
    try:
        got = package.json.decode(text)
        wanted = {
            k: v for k, v in expected.arguments.items() if k not in expected.ignored
        }
        wanted |= {name: got[name] for name in expected.ignored if name in got}
        records = read(wanted), read(got)
    except ValueError as error:
        return [("", f"cannot be as expected: {error}")]
    return list(_compare("", *records, package))


def _compare(
    path: str, wanted: Any, got: Any, package: Package
) -> Iterator[Difference]:
    wanted, got = _with_defaults(wanted, package), _with_defaults(got, package)
    if isinstance(wanted, dict) and isinstance(got, dict):
        for key in {**wanted, **got}:
            pair = wanted.get(key, MISSING), got.get(key, MISSING)
            yield from _compare(f"{path}/{escape(key)}", *pair, package)
    elif isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
        for index, pair in enumerate(zip(wanted, got, strict=True)):
            yield from _compare(f"{path}/{index}", *pair, package)
    elif not _is_same(wanted, got, package):
        show = package.module("runtime.checks.problems").show
        words = ["left out" if v is MISSING else show(v) for v in (wanted, got)]
        yield path, "should be {}, but is {}".format(*words)


def _is_same(wanted: Any, got: Any, package: Package) -> bool:
    if isinstance(wanted, (datetime.datetime, datetime.time)):
        return bool(wanted == got)  # One instant may be written with any offset.
    return bool(package.json.identity(wanted) == package.json.identity(got))


def _with_defaults(value: Any, package: Package) -> Any:
    """A typed value as the handler reads it, one level deep, under its JSON names."""
    if isinstance(value, tuple):
        return list(value)
    if not hasattr(value, "to_dict"):
        return value
    fields = {
        name: getattr(value, attribute, package.api.UNSET)
        for name, attribute in value._attribute_names().items()
    }
    fields |= vars(value).get("additional_properties", {})
    return {k: v for k, v in fields.items() if v is not package.api.UNSET}

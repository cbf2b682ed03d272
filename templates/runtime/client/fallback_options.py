"""Find the options that a Router's fallback cannot take, and can answer without."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..errors import RequestError
from ..request.options import check_options

# These options only tune an answer. Each has a pattern for how servers' errors name it.
_DISPENSABLE = {
    "temperature": r"temperature",
    "top_p": r"\btop.?p\b",
    "seed": r"seed\b",
    "stop": r"\bstop(.?sequences)?\b",
    "reasoning_effort": (
        r"effort|thinking.?(type|level|budget|config)"
        r"|support (thinking|reasoning)|(thinking|reasoning)\W? is not supported"
        r"|only works in thinking|thinking can.t be|reasoning is mandatory"
    ),
    "show_reasoning": r"reasoning.(summar|format)|include.?thoughts|adaptive thinking",
}


def refused_by_builder(
    build: Callable[[Mapping[str, Any]], object], options: Mapping[str, Any]
) -> dict[str, str]:
    """The dispensable options for which `build` raises RequestError, with the reasons.

    This raises if an option's value is invalid, or `build` fails without them too.
    """
    check_options(options)
    kept = {name: each for name, each in options.items() if name not in _DISPENSABLE}
    build(kept)
    refused = {}
    for name in _dispensable(options):
        try:
            build({**kept, name: options[name]})
        except RequestError as error:
            refused[name] = str(error)
        else:
            kept[name] = options[name]
    return refused


def refused_by_server(message: str, options: Mapping[str, Any]) -> str | None:
    """The dispensable option that an error's message names first, if it names one."""
    found = [
        (match.start(), name)
        for name in _dispensable(options)
        if (match := re.search(_DISPENSABLE[name], message, re.IGNORECASE))
    ]
    return min(found)[1] if found else None


def _dispensable(options: Mapping[str, Any]) -> list[str]:
    return [name for name in _DISPENSABLE if options.get(name) is not None]

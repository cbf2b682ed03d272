"""Recognise a turn that ends normally, but is neither an answer nor a call."""

from __future__ import annotations

import re

from .errors import ReplyError
from .reading import Reading, RequestContext

_CALL_STOPS = ("tool_use", "tool_calls", "tool_call", "function_call")
# How models' own notations for a call begin. A server's tool parser should remove them.
_OPENING = r"""(?ix)
    # A tag or a control token: <tool_call>, <function=, <|python_tag|>, [TOOL_CALLS]
      [<\[] [^<>\[\]\s"(]{0,20}? (tool.?(call|use|request|code) | tools?> | function[=_>\s]
      | invoke | python_tag | \|(channel|start|action))
    | functools\[ | (assistant)? \s? (commentary\s)? to=functions\. | ```tool_(code|call)
    # JSON or Python, with no marker: {"name": "t", "arguments": ... or [t(path=...
    | (```(json)?)? [\s\[]*+ \{ \s*+
      ("(type|id)": \s*+ "[^"]*+", \s*+ | "(function|tool_calls?)": [\s\[]*+ \{ \s*+){0,4}
      ("name": \s*+ "[^"]*+", \s*+ "(arguments|parameters|args|input)" | "arguments")
    | (\[ | print\(default_api\.) [\w.-]++ \( (\w++= | \))
"""
# A word that stands where those notations put the tool's name.
_NAME = r"""(?x)
    (?: [=>\[\](] | name": \s*+ " | name=" | ```\w++ ) \s*+ ([\w.:-]++)
    (?= \s*+ [<>\[{("] | \ *+ \n | \ json )
"""


class NonAnswerError(ReplyError):
    """The turn has no call to correct, so the only remedy is to ask again."""


def why_no_answer(reading: Reading, context: RequestContext) -> str | None:
    """The likely cause, for a finished turn that has no calls. None for an answer."""
    text = reading.text.strip()
    if name := _tool_in_markup(text or reading.reasoning.strip(), context):
        return (
            f"the model wrote its call to {name!r} as text, so it was not run; the "
            "server's tool parser is probably off, or is not the one for this model"
        )
    if str(reading.stop).lower() in _CALL_STOPS:
        return (
            f"the turn ended with {reading.stop!r} but has no call; the server has "
            "probably dropped a call that it could not parse"
        )
    if reading.has_server_work:
        return None
    if context.requires_call:
        return (
            "tool_choice required a call, but none came; this server or model "
            "probably ignores tool_choice"
        )
    if context.follows_question and not text:
        held = "only reasoning" if reading.reasoning.strip() else "nothing"
        return (
            f"the turn is empty: it has {held}; the model probably stopped too early, "
            "or the server dropped what it wrote"
        )
    return None


def _tool_in_markup(text: str, context: RequestContext) -> str | None:
    """The tool on offer that the text calls, if it is nothing but call markup."""
    # A closing tag that prose follows is only mentioned, even if the prose ends in ")".
    endings = (">", "]", "}", "```") if "</" in text else (">", "]", "}", "```", ")")
    if not (context.callable and text.endswith(endings) and re.match(_OPENING, text)):
        return None
    for word in re.findall(_NAME, text):
        # A name may have a namespace and a number, as in "functions.lookup:0".
        bare = re.sub(r"^(functions\.|call:)?(default_api[.:])?|:\d+$", "", word)
        for name in map(context.tools.canonical_name, (word, bare)):
            if name in context.callable:
                return name
    return None

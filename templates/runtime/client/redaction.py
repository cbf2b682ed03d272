"""Hide keys in errors, since some servers repeat the key that they were sent.

A key may come back encoded, or be cut short by the server or by us. So any text is
hidden that matches eight characters in a row of any form of a key.
"""

from __future__ import annotations

import base64
import contextlib
import dataclasses
import html
import json
import re
import traceback
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from ..conversation.messages import RejectedCall, ToolCall
from ..conversation.reply import Reply
from ..errors import Problem

_HIDDEN = "[hidden]"
_SECRET_HEADER = re.compile("auth|key|token|secret|cookie", re.IGNORECASE)
_MATCH_LENGTH = 8
_SHORTEST_SECRET = 6  # hiding a shorter one would garble ordinary words
_DEEPEST = 200  # data that is nested further is hidden whole


def secrets_in(headers: Mapping[str, str]) -> Iterator[str]:
    """The credentials in a request's headers, without words such as "Bearer"."""
    for name, value in headers.items():
        if _SECRET_HEADER.search(name):
            for part in value.split("; "):
                scheme, _, secret = part.strip().rpartition(" ")
                is_named = "cookie" in name.lower() or secret.startswith("Signature=")
                yield secret.partition("=")[2] if is_named else secret
                if scheme.lower() == "basic":
                    with contextlib.suppress(ValueError):
                        yield base64.b64decode(secret).decode().partition(":")[2]


class Redactor:
    """Hides these secrets. Making one takes a moment, so do it once there is an error."""

    def __init__(self, *secrets: str) -> None:
        kept = {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}
        forms = {form for secret in kept for form in _forms(secret)}
        self._short = {secret for secret in kept if len(secret) < _MATCH_LENGTH}
        self._pieces = {
            form[at : at + _MATCH_LENGTH]
            for form in forms
            for at in range(len(form) - _MATCH_LENGTH + 1)
        }
        # Local servers are given keys such as "sk-no-key-required", and the word
        # "required" must stay readable where it stands alone.
        parts = {part for secret in kept for part in re.split("[-_ ]", secret)}
        self._words = {p for p in parts - kept if re.fullmatch("[a-z]{8,11}", p)}

    def text(self, text: str) -> str:
        runs: list[list[int]] = []
        pieces = self._pieces
        for at in range(len(text) - _MATCH_LENGTH + 1 if pieces else 0):
            if text[at : at + _MATCH_LENGTH] in pieces:
                if not runs or at > runs[-1][1]:
                    runs.append([at, at])
                runs[-1][1] = at + _MATCH_LENGTH
        shown, done = [], 0
        for start, end in runs:
            if text[start:end] not in self._words:
                shown.append(text[done:start])
                done = end
        text = _HIDDEN.join([*shown, text[done:]])
        for secret in self._short:
            text = text.replace(secret, _HIDDEN)
        return text

    def clean(self, error: Exception) -> None:
        """Hide the secrets in all that an error holds, but for valid calls' arguments.

        Its cause stays only if it shows none. Raise it outside any `except` block.
        """
        error.args = tuple(self._value(list(error.args)))
        self._attributes(error)
        # Error trackers record the variables of each frame, which hold the response.
        error.__context__ = error.__traceback__ = None
        for cause in causes(error.__cause__):
            traceback.clear_frames(cause.__traceback__)
            shown = f"{cause} {(cause.args, vars(cause), getattr(cause, 'obj', None))}"
            if self.text(shown) != shown:
                error.__cause__ = None

    def _attributes(self, owner: object) -> None:
        vars(owner).update({k: self._value(v) for k, v in vars(owner).items()})

    def _value(self, value: Any, depth: int = 0) -> Any:
        """Lists and dicts are copied, since a valid call may share them."""
        if isinstance(value, str):
            return self.text(value)
        if depth > _DEEPEST:
            return _HIDDEN
        if isinstance(value, Mapping):
            return {self._value(k): self._value(v, depth + 1) for k, v in value.items()}
        if isinstance(value, list):
            return [self._value(item, depth + 1) for item in value]
        if isinstance(value, Problem):
            path, message = self.text(value.path), self.text(value.message)
            return dataclasses.replace(value, path=path, message=message)
        if isinstance(value, (Reply, RejectedCall)):
            self._attributes(value)
        elif isinstance(value, ToolCall):
            value.state = self._value(value.state)
        return value


def _forms(secret: str) -> set[str]:
    """The ways in which a server may write a secret."""
    data = secret.encode(errors="replace")
    plain = {secret}
    # Base64 writes the same bytes in three ways, depending on what comes before them.
    for skipped in range(3):
        padded = bytes(skipped) + data
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            plain.add(encode(padded).decode()[skipped + bool(skipped) :])
    forms = {data.hex(), data.hex().upper(), secret.upper(), secret.lower()}
    for text in plain:
        in_url = quote(text, safe="", errors="replace")
        in_json = json.dumps(text)[1:-1]
        forms |= {text, in_json, in_json.replace("/", r"\/"), html.escape(text)}
        forms |= {in_url, quote(in_url), quote_plus(text, "/", errors="replace")}
    for escape in ("%{:02x}", "%{:02X}", r"\u{:04x}", r"\u{:04X}", "&#{};", "&#x{:X};"):
        # Encoders differ in which characters they escape.
        for escaped in (r".", r"[\W_]", r"[^\w.~-]", r"[^\w.~/-]"):
            forms.add(
                "".join(
                    escape.format(ord(each)) if re.match(escaped, each) else each
                    for each in secret
                )
            )
    return forms


def causes(error: BaseException | None) -> list[BaseException]:
    """An exception, with all its causes and contexts."""
    found = [error] if error else []
    for each in found:
        links = (each.__cause__, each.__context__)
        found += [link for link in links if link and link not in found]
    return found

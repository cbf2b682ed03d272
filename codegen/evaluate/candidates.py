"""The models under comparison: how each is named, reached and asked."""

import contextlib
import dataclasses
import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from .. import __version__
from .package import Package
from .prices import ListPrice, OwnPrice
from .results import Answer, Call

_SETTINGS = ("base_url", "key_env", "price", "name")
_FATAL_STATUSES = (401, 402, 403, 404)
# One client serves many tasks, and each wants only its own answers.
_answers: ContextVar[list[Answer]] = ContextVar("answers")


class BadModel(Exception):
    """Its message repeats no setting's value, in case a key was pasted there."""


class NoAnswer(Exception):
    """The provider failed, not the model. If fatal, it will for every case."""

    def __init__(self, message: str, is_fatal: bool = False) -> None:
        super().__init__(message)
        self.is_fatal = is_fatal


@dataclass(frozen=True)
class Choice:
    """One `--model`."""

    spec: str  # as `connect` takes it
    name: str
    base_url: str | None
    price: OwnPrice | None
    key: str | None = field(repr=False)
    options: dict[str, Any] = field(repr=False)  # for each request; not checked yet

    @property
    def vendor(self) -> str:
        return self.spec.partition(":")[0]


def parse_choices(texts: Sequence[str]) -> list[Choice]:
    """Models that would share a name are numbered."""
    choices = [_parse(text) for text in texts]
    uses = Counter(choice.name for choice in choices)
    return [
        dataclasses.replace(c, name=f"{c.name} #{n}") if uses[c.name] > 1 else c
        for n, c in enumerate(choices, start=1)
    ]


def _parts(text: str) -> Iterator[str]:
    """Split at the commas, except those inside a value that is written as JSON."""
    while True:
        name, _, value = text.partition("=")
        start = 0
        if "," not in name and value.lstrip().startswith(("{", "[", '"')):
            with contextlib.suppress(RecursionError, ValueError):
                _, start = json.JSONDecoder().raw_decode(
                    text, len(text) - len(value.lstrip())
                )
        end = text.find(",", start)
        yield (text if end < 0 else text[:end]).strip()
        if end < 0:
            return
        text = text[end + 1 :]


def _value(text: str) -> Any:
    """JSON if it reads as JSON, and otherwise text."""
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except (RecursionError, ValueError):
        return text


def _bad_setting(spec: str, options: Sequence[str] = ("a request option",)) -> BadModel:
    return BadModel(
        f"{spec}: each setting must read NAME=VALUE, with a NAME from "
        f"{', '.join([*_SETTINGS, *options])}, each once. A key is never given here: "
        "key_env names the variable that holds it."
    )


def _parse(text: str) -> Choice:
    spec, *rest = _parts(text)
    given: dict[str, str] = {}
    for part in rest:
        name, _, value = (word.strip() for word in part.partition("="))
        if name in given or not value:
            raise _bad_setting(spec)
        given[name] = value
    key = os.environ.get(given["key_env"], "").strip() if "key_env" in given else None
    if key == "":
        raise BadModel(f"{spec}: the variable that key_env names is not set, or empty")
    try:
        price = OwnPrice.parse(given["price"]) if "price" in given else None
    except ValueError:
        raise BadModel(
            f"{spec}: price must read IN/OUT or IN/OUT/CACHED, "
            "in US dollars per million tokens, as in price=0.15/0.60"
        ) from None
    options = {k: _value(v) for k, v in given.items() if k not in _SETTINGS}
    name = given.get("name", spec)
    return Choice(spec, name, given.get("base_url"), price, key, options)


def _request_options(choice: Choice, package: Package) -> dict[str, Any]:
    """The package checks their values, when it is given them."""
    known = package.module("runtime.request.options").Options.__annotations__
    if not choice.options.keys() <= known.keys():
        raise _bad_setting(choice.spec, list(known))
    options = dict(choice.options)
    forced = options.get("tool_choice")
    is_name = isinstance(forced, str) and forced not in ("auto", "none", "required")
    if is_name and forced in package.properties:
        options["tool_choice"] = package.tools.by_name(forced)
    return options


class Candidate:
    def __init__(
        self, choice: Choice, package: Package, max_tokens: int | None
    ) -> None:
        """Raises BadModel for one that could be asked nothing. Sends nothing."""
        self.name = choice.name
        self._package = package
        self._options = {"max_tokens": max_tokens, **_request_options(choice, package)}
        self._model = choice.spec.partition(":")[2]
        try:
            self.client = package.api.connect(
                choice.spec,
                base_url=choice.base_url,
                api_key=choice.key,
                on_exchange=self._observe,
                **self._options,
            )
            module, self._preset = package.module("providers").NAMES[choice.vendor]
            self._provider = package.module(f"providers.{module}").PROVIDER
            self._address = self.client.address
            self.url: str = self._address.url("")
            self._request([{"role": "user", "content": "Hello"}], package.tools)
        except package.api.RequestError as error:
            cause = str(error).replace("pass api_key=", "add ,key_env=VARIABLE")
            cause = cause.replace("pass base_url=", "add ,base_url=URL")
            cause = cause.replace("a tool class", "a tool's name")
            cause = cause.removesuffix(" or headers=")
            raise BadModel(f"{choice.spec}: {cause}") from None
        self.price = choice.price or ListPrice(self._model, self.url)
        # A constraint that no request mentions still decides which calls are valid.
        checks = [
            text
            for path, text in package.files.items()
            if path.startswith(("tools/", f"providers/{module}.py"))
        ]
        self._setup = hashlib.sha256(ascii([__version__, self.url, checks]).encode())

    def fingerprint(self, messages: Sequence[Any], tools: Sequence[Any]) -> str:
        """Stands for all that an answer depends on. Raises the package's RequestError."""
        request = self._request(messages, tools)
        digest = self._setup.copy()
        digest.update(request.path.encode() + b"\n" + request.content)
        return digest.hexdigest()[:32]

    def _request(self, messages: Sequence[Any], tools: Sequence[Any]) -> Any:
        return self._provider.build_request(
            self._model,
            messages,
            tools,
            preset=self._preset,
            base_url=self._address.custom_url,
            **self._options,
        )

    async def ask(
        self, messages: Sequence[Any], tools: Sequence[Any], answers: list[Answer]
    ) -> None:
        """One turn. Each answer is added as it comes, even if NoAnswer follows."""
        api = self._package.api
        _answers.set(answers)
        try:
            await self.client.asend(messages, tools)
        except api.RequestError as error:
            raise NoAnswer(str(error)) from None
        except (api.ProviderError, api.ReplyError) as error:
            if not self._is_models_fault(error):
                raise self._no_answer(error) from None

    def _no_answer(self, error: Any) -> NoAnswer:
        if isinstance(error, self._package.api.ReplyError):
            return NoAnswer(str(error))
        status = error.status or 0
        is_out_of_quota = status == 429 and not error.retryable
        is_fatal = status in _FATAL_STATUSES or 300 <= status < 400 or is_out_of_quota
        # Not str(error), whose advice is about `connect`.
        prefix = f"HTTP {status}: " if status else ""
        return NoAnswer(prefix + error.message, is_fatal)

    def _is_models_fault(self, error: Any) -> bool:
        """Some providers catch a bad call themselves, and send an error in its place."""
        codes = self._provider.facts.bad_call_codes
        if self._is_non_answer(error):
            return True
        if isinstance(error, self._package.api.ReplyError):
            return error.reply.outcome != "failed" or error.reply.stop in codes
        http_errors = self._package.module("runtime.response.http_errors")
        kind: str | None = http_errors.error_kind(self._provider.facts, error.body)
        return kind == "bad_call"

    def _is_non_answer(self, error: Any) -> bool:
        non_answers = self._package.module("runtime.response.non_answers")
        return isinstance(error, non_answers.NonAnswerError)

    def _observe(self, exchange: Any) -> None:
        reply, error = exchange.reply, exchange.error
        if error and not self._is_models_fault(error):
            return
        made = reply.message.get("tool_calls", ()) if reply else ()
        lost = None
        if self._is_non_answer(error):
            lost = ("no_answer", str(error))
        elif error and not made:
            is_cut = reply and reply.outcome == "truncated"
            lost = ("truncated" if is_cut else "malformed", str(error))
        answer = Answer(
            self.client.credentials.redact(reply.text) if reply else "",
            [self._saved(call) for call in made],
            lost,
            dict(reply.usage) if reply else {},
            round(exchange.latency, 4),
        )
        _answers.get().append(answer)

    def _saved(self, call: Any) -> Call:
        if isinstance(call, self._package.api.ToolCall):
            arguments = self._package.json.encode(call.arguments)
            return Call(call.name, arguments, None, [])
        problems = [(problem.path, problem.message) for problem in call.problems]
        return Call(call.name, call.raw_arguments, call.kind, problems)

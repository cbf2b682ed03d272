"""Random conversations move between every two providers, and each request is legal."""

import json
import random
from decimal import Decimal

import pytest

from . import servers
from .desk import Desk, history_of, results, system, user
from .recordings import objects_in
from .rules import CHECKERS
from .servers import HAS_STATE, PROVIDERS

CONVERSATIONS = 8
_IDS = ["", "a", "a", "Ab3dE6gH9", "functions.ticket:0", "call_" + "x" * 45]
_CALLS = [
    ("ticket", {"n": 1, "memo": "é\u2028"}),
    ("merge", {"ids": [1, 2]}),
    ("queue.size", {}),
    ("7 days/open", {}),
    ("ticket", {"n": "one"}),
    ("ticket", '{"n": 1,,'),
    ("ticket", "[1]"),
    ("no such(tool)", {}),
]


class Conversation:
    def __init__(self, package, seed):
        self.package, self.random = package, random.Random(seed)
        self.messages = [system("Be brief.")] * self.random.randrange(3)
        self.said = []
        self.own_ids = set()  # those that `compatible` made against its own rule
        self.secrets = {}  # the provider that each must go back to
        self.earlier = {}  # each provider's last encoding of the history
        if not self.messages or self.random.random() < 0.8:
            self.say()

    def say(self):
        self.said.append(f"words-{len(self.said)}.")
        image = self.package.Image(b"picture", "image/png")
        sheet = self.package.Document(b"a,b", "text/csv")
        text = self.said[-1]
        self.messages.append(
            self.random.choice(
                [
                    user(text),
                    user(text),
                    user([text, " ", image]),
                    user([sheet, text]),
                    system(text),
                ]
            )
        )
        if self.random.random() < 0.1:
            self.messages.append(user(" "))

    def checked_request(self, desk):
        if self.random.random() < 0.3:
            self.messages = self.package.load_messages(
                self.package.dump_messages(self.messages)
            )
        request = desk.request(self.messages)
        body, text = request.body, request.content.decode()
        own = [self.own_ids] if desk.name == "compatible" else []
        CHECKERS[desk.name](body, *own)
        assert all(words in text for words in self.said)
        for secret, owner in self.secrets.items():
            assert (secret in text) == (owner == desk.name), (secret, request.notes)
        blocks = _flattened(history_of(body))
        earlier = self.earlier.get(desk.name, [])
        assert blocks[: len(earlier)] == earlier
        # A filler at the end, or a system prompt that may yet grow, is no turn.
        is_open = any("end cannot follow" in note for note in request.notes)
        if any(message["role"] == "user" for message in self.messages):
            self.earlier[desk.name] = blocks[:-1] if is_open else blocks
        return request

    def step(self, desk):
        pick, request = self.random.choice, self.checked_request(desk)
        text = pick(["", "", " ", "Let me see."])
        calls = [
            servers.call(pick(_IDS), *pick(_CALLS)) for _ in range(pick([0, 1, 1, 3]))
        ]
        secret = pick([None, f"secret-{len(self.messages)}-."])
        ending = desk.answer(
            text, calls, secret, is_cut=self.random.random() < 0.15, request=request
        )
        self.messages.append(ending.reply.message)
        if desk.name == "compatible":
            self.own_ids |= {call.id for call in ending.calls} & {*_IDS[-2:]}
        if secret and desk.name in HAS_STATE and (calls or text.strip()):
            self.secrets[secret] = desk.name
        for call in self.random.sample(ending.calls, len(ending.calls)):
            if self.random.random() < 0.2:
                self.say()
            self.messages.append(
                {"role": "tool_results", "results": [self.result(call)]}
            )
        if self.random.random() < (0.3 if calls else 0.8):
            self.say()

    def result(self, call):
        if isinstance(call, self.package.RejectedCall):
            return call.result()
        image = self.package.Image(b"scan", "image/jpeg")
        contents = [
            "fine",
            "",
            None,
            [1],
            {"$ref": "x"},
            {"due": Decimal("1.10")},
            image,
            ["see", image],
            self.package.Document(b"notes", "text/plain", name="a.txt"),
        ]
        return {
            "id": call.id,
            "content": self.random.choice(contents),
            "is_error": self.random.random() < 0.3,
        }


def _flattened(history):
    """Formats whose roles alternate add to their last message, so compare by block."""
    flat = []
    for message in history:
        content = message.get("content") or message.get("parts")
        if isinstance(content, list) and len(message) == 2:
            flat += [(message["role"], block) for block in content]
        else:
            flat.append(message)
    return flat


@pytest.mark.parametrize("second", PROVIDERS)
@pytest.mark.parametrize("first", PROVIDERS)
def test_any_conversation_continues_on_any_provider(package, first, second):
    for number in range(CONVERSATIONS):
        conversation = Conversation(package, f"{first} {second} {number}")
        for name in (first, first, second, second, first, second):
            conversation.step(Desk(package, name))
        conversation.checked_request(Desk(package, first))


def _drop_results(history):
    del history[-1]


def _drop_calls(history):
    history[1:] = [
        m
        for m in history[1:]
        if "ticket" not in json.dumps(m) or "fine" in json.dumps(m)
    ]


def _spoil_arguments(history):
    for each in objects_in(history):
        for key in each.keys() & {"arguments", "input", "args"}:
            each[key] = "[]"


@pytest.mark.parametrize("fault", [_drop_results, _drop_calls, _spoil_arguments])
def test_the_checkers_can_fail(desk, fault):
    body = desk.request([user("Hi"), desk.turn("a"), results(("a", "fine"))]).body
    CHECKERS[desk.name](body)
    fault(history_of(body))
    with pytest.raises(AssertionError):
        CHECKERS[desk.name](body)

"""Chat streams of known calls, from servers with any mix of the habits seen in use."""

import itertools
import json
from typing import NamedTuple

from .servers import chat_chunk

NOISE = [None, 0, [], {}, "ping", {"choices": []}, {"choices": [None]}, chat_chunk()]
_VALUES = {
    "path": ["/a", "/b c", '}{"path":"/x"}', "C:\\", "é{", ""],
    "limit": [1, 11, 250],
    "deep": [True, False],
    "where": [{}, {"where": {"where": 1}}, [{"path": "/n"}, {"limit": 2}], {"a": "}"}],
}


class Habits(NamedTuple):
    index: str
    id: str
    repeats_name: bool
    text: str
    resends: str
    interleaves: bool

    @classmethod
    def choose(cls, random):
        while True:
            habits = cls(
                random.choice(["own", "own", "zero", "none", "first", "rising"]),
                random.choice(["first", "every", "changing", "shared", "none"]),
                random.random() < 0.3,
                random.choice(["pieces", "pieces", "growing", "whole"]),
                random.choice(["", "", "whole", "whole, named", "pieces, named"]),
                random.random() < 0.25,
            )
            if habits.is_plausible():
                return habits

    def is_plausible(self):
        """Otherwise the stream is byte for byte an ordinary one of other calls."""
        has_address = self.index == "own" or self.id == "every"
        is_named_again = self.repeats_name or "named" in self.resends
        looks_new = self.id == "changing" or (
            self.index == "rising" and self.id not in ("every", "shared")
        )
        is_bare = self.index in ("none", "first") and self.id == "none"
        return not (
            (self.interleaves and not has_address)
            or (is_named_again and looks_new)
            or (is_bare and self.resends and is_named_again)
        )

    def is_unambiguous(self):
        """Whether each fragment can belong to one call only, and means one thing."""
        looks_new = self.repeats_name or "named" in self.resends
        if self.index == "rising" and (looks_new or self.id == "changing"):
            return False
        return not (self.id == "shared" and (self.index != "own" or self.interleaves))


def known_calls(random):
    """One to three calls, no two of them equal."""
    calls = []
    for _ in range(random.randint(1, 3)):
        keys = random.sample(list(_VALUES), random.choice([0, 1, 1, 2, 2, 3]))
        arguments = {key: random.choice(_VALUES[key]) for key in keys}
        call = random.choice(["ls", "ls_all", "rm"]), arguments
        if call not in calls:
            calls.append(call)
    return calls


def _pieces(text, random):
    cuts = sorted(
        random.sample(range(1, len(text)), random.randrange(min(len(text), 6)))
    )
    return [text[a:b] for a, b in itertools.pairwise([0, *cuts, None])]


def _texts(arguments, habits, random):
    """Pairs of a fragment's text and whether it begins the call, or a copy of it."""
    text = json.dumps(arguments, separators=random.choice([(",", ":"), (", ", ": ")]))
    pieces = [text] if habits.text == "whole" else _pieces(text, random)
    if habits.text == "growing":
        pieces = list(itertools.accumulate(pieces))
    if random.random() < 0.6:
        pieces.insert(0, "")
    texts = [(piece, not n) for n, piece in enumerate(pieces)]
    if habits.resends:
        again = _pieces(text, random) if "pieces" in habits.resends else [text]
        is_named = "named" in habits.resends
        texts += [(piece, is_named and not n) for n, piece in enumerate(again)]
    return texts


def events(calls, habits, random):
    queues = [
        [(number, name, *each) for each in _texts(arguments, habits, random)]
        for number, (name, arguments) in enumerate(calls)
    ]
    chunks, begun = [], 1
    for count in range(sum(map(len, queues))):
        waiting = [queue for queue in queues[:begun] if queue]
        if begun < len(queues) and (
            not waiting or (habits.interleaves and count and random.random() < 0.5)
        ):
            waiting, begun = [queues[begun]], begun + 1
        number, name, text, is_first = random.choice(waiting).pop(0)
        first = number if is_first else None
        index = {"own": number, "zero": 0, "first": first, "rising": count}
        id = {
            "first": f"c{number}" if is_first else None,
            "every": f"c{number}",
            "changing": f"c{count}",
            "shared": "c" if is_first or habits.repeats_name else None,
        }
        name = name if is_first or habits.repeats_name else None
        fragment = {
            "index": index.get(habits.index),
            "id": id.get(habits.id),
            "function": {"name": name, "arguments": text},
        }
        if chunks and random.random() < 0.2:
            chunks[-1].append(fragment)
        else:
            chunks.append([fragment])
    stream = []
    for fragments in chunks:
        stream += random.sample(NOISE, random.random() < 0.2)
        stream.append(chat_chunk(tool_calls=fragments))
    return stream

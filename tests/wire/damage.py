"""Ways to damage a reply, and what must hold afterwards."""

import json

from .reading import with_results
from .recordings import QUESTION, objects_in

_WRONG = [
    None,
    True,
    -1,
    1.5,
    "",
    "x",
    "\ud800",
    [],
    [None],
    [{}],
    {},
    {"x": []},
    float("nan"),
]


def flip_byte(data, random):
    at = random.randrange(len(data))
    return data[:at] + bytes([random.randrange(256)]) + data[at + 1 :]


def damage_value(value, random):
    """Remove one member somewhere, or give it a value of another shape."""
    holder = random.choice([each for each in objects_in(value) if each])
    key = random.choice(list(holder))
    if random.random() < 0.2:
        del holder[key]
    else:
        holder[key] = random.choice(_WRONG)
    return value


def swap_value(data, is_stream, random):
    lines = data.splitlines(keepends=True) if is_stream else [data]
    at = random.choice([n for n, line in enumerate(lines) if b"{" in line])
    head, brace, rest = lines[at].partition(b"{")
    value = damage_value(json.loads(brace + rest), random)
    lines[at] = head + json.dumps(value).encode() + b"\n"
    return b"".join(lines)


def check_survives(package, module, ending):
    """Whatever arrived can be saved, loaded and sent back."""
    if ending.reply is None:
        assert isinstance(ending.error, package.ProviderError)
        return
    assert isinstance(ending.reply.text, str)
    messages = [QUESTION, *with_results(ending.reply.message)]
    loaded = package.load_messages(package.dump_messages(messages))
    assert package.dump_messages(loaded) == package.dump_messages(messages)
    build = getattr(package.providers, module).build_request
    tools = package.tools.TOOLS
    assert (
        build("anthropic.m", loaded, tools).content
        == build("anthropic.m", messages, tools).content
    )

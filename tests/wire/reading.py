"""Read a reply or a stream to its end, whichever way that is."""

from typing import Any, NamedTuple


class Ending(NamedTuple):
    reply: Any
    error: Exception | None = None
    events: Any = ()

    @property
    def calls(self):
        """Valid and rejected ones, in order."""
        return self.reply.message.get("tool_calls", []) if self.reply else []

    def comparable(self):
        return self.reply, repr(self.error), self.events


def parse(package, request, payload, **response):
    try:
        return Ending(request.parse(payload, **response))
    except (package.ProviderError, package.ReplyError) as error:
        return Ending(error.reply, error)


def stream(package, request, chunks):
    reader = request.stream()
    events = [event for chunk in chunks for event in reader.feed(chunk)]
    try:
        return Ending(reader.finish(), None, events)
    except (package.ProviderError, package.ReplyError) as error:
        return Ending(error.reply, error, events)


def bytewise(data):
    return (data[at : at + 1] for at in range(len(data)))


def split_at_random(data, random):
    cuts = sorted(random.randrange(len(data) + 1) for _ in range(random.randint(1, 40)))
    return [data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]


def with_results(message):
    """A turn, and what must follow it for the conversation to go on."""
    results = [{"id": c.id, "content": "ok"} for c in message.get("tool_calls", ())]
    if results:
        return [message, {"role": "tool_results", "results": results}]
    return [message, {"role": "user", "content": "Thanks"}]

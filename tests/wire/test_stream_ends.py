"""Where a stream ends, and that nothing after it counts."""

import pytest

from . import servers
from .desk import only
from .reading import bytewise
from .servers import CHAT, call, chat_chunk

DONE = b"data: [DONE]\n\n"


def whole(desk, *turn):
    frames = servers.framed(desk.name, servers.events(desk.name, *turn))
    return frames + [DONE] * (desk.name in CHAT)


@pytest.mark.parametrize(
    "junk",
    [None, b"\xff" * 40, b"data: {\n\n", b'{"error": "late"}', b'{"error": 1}\n'],
)
def test_what_follows_the_end_is_ignored_however_it_is_split(desk, junk):
    frames = whole(desk, "Hi", [call("a", "ticket", {"n": 1})])
    junk = junk or b"".join(whole(desk, "Again", [call("b", "ticket", {"n": 2})]))
    data, expected = b"".join(frames) + junk, desk.feed(frames)
    assert expected.error is None and expected.reply.usage["output_tokens"]
    for chunks in ([data], [*frames, junk], bytewise(data)):
        assert desk.feed(chunks).comparable() == expected.comparable()


def test_a_stream_ends_with_its_last_event_and_no_sooner(desk):
    *earlier, last = whole(desk, "Hi")
    stream = desk.request().stream()
    stream.feed(b"".join(earlier))
    assert not stream.has_ended
    stream.feed(last)
    assert stream.has_ended


@only(*CHAT)
def test_a_bare_error_before_the_end_still_counts(desk):
    frames = servers.framed(desk.name, [chat_chunk(content="Hi")])
    ending = desk.feed(
        [b"".join([*frames, b'{"error": "broke"}\n\n', DONE, b"junk\n"])]
    )
    assert "broke" in str(ending.error)

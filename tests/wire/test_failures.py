"""Error bodies, retry hints, and replies that a gateway has wrapped or spoiled."""

import email.utils
import time

import pytest

from . import servers
from .desk import only
from .servers import call


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "no such model"}}, {"error": "no such model"}, {"message": "no such model"},
        [{"error": {"code": 404, "message": "no such model"}}], {"detail": "no such model"},
        {"detail": [{"msg": "no such model"}]}, {"data": {"error": {"message": "no such model"}}},
        {"error": {"message": "upstream", "metadata": {"raw": "no such model"}}}, b"<p>no such model \xff</p>",
    ],
)  # fmt: skip
@pytest.mark.parametrize("status", [200, 404])
def test_the_providers_message_is_kept_whatever_the_status(desk, body, status):
    error = desk.parse(body, status=status).error
    assert isinstance(error, desk.package.ProviderError)
    assert "no such model" in str(error) and error.status == status
    # A page in place of a reply is how a proxy says that its upstream is down.
    assert error.retryable == (status == 200 and body == b"<p>no such model \xff</p>")


@pytest.mark.parametrize(
    "body",
    [b"", b"null", b"[]", b"{}", b'"ok"', b"[" * 100_000, {"choices": None}, None],
    ids=range(8),
)
def test_nonsense_is_the_providers_error(desk, body):
    assert isinstance(desk.parse(body).error, desk.package.ProviderError)


@pytest.mark.parametrize(
    ("desk", "status", "error", "headers", "retryable"),
    [
        ("openai_chat", 429, {"code": "rate_limit_exceeded"}, {}, True),
        ("openai_chat", 429, {"code": "insufficient_quota"}, {}, False),
        ("openai_responses", 200, {"code": "server_error"}, {}, True),
        ("anthropic", 529, {}, {}, True),
        (
            "anthropic",
            429,
            {"details": {"error_code": "enforced_spend_limit_reached"}},
            {},
            False,
        ),
        ("anthropic", 500, {}, {"X-Should-Retry": "false"}, False),
        ("anthropic", 400, {}, {"x-should-retry": "true"}, True),
        ("compatible", 200, {"code": 502}, {}, True),
        ("ollama", 500, {}, {}, False),
    ],
    indirect=["desk"],
)
def test_what_is_worth_retrying(desk, status, error, headers, retryable):
    body = {"error": {"message": "no", **error}}
    assert desk.parse(body, status=status, headers=headers).error.retryable is retryable


@only("gemini")
def test_retry_hints(desk):
    def wait(headers, **error):
        return desk.parse(
            {"error": error}, status=429, headers=headers
        ).error.retry_after

    assert wait({"Retry-After": "3"}) == 3
    assert wait({"retry-after": "3", "retry-after-ms": "1500"}) == 1.5
    assert wait({"x-amz-retry-after": "250"}) == 0.25
    assert wait({}, details=[{}, {"retryDelay": "2.5s"}]) == 2.5
    assert wait({"retry-after": "Mon, 01 Jan 2001 00:00:00 GMT"}) == 0
    assert (
        3000
        < wait({"retry-after": email.utils.formatdate(time.time() + 3600, usegmt=True)})
        <= 3600
    )
    for nonsense in ("soon", "-1", "inf", "nan", "Mon, 01 Jan 99999 00:00:00 GMT"):
        assert wait({"retry-after": nonsense}) is None


@only("gemini")
@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs time.tzset")
@pytest.mark.parametrize(
    "form", ["%a %b %d %H:%M:%S %Y", "%a, %d %b %Y %H:%M:%S -0000"]
)
def test_a_retry_date_with_no_zone_is_in_utc(desk, monkeypatch, form):
    headers = {"retry-after": time.strftime(form, time.gmtime(time.time() + 3600))}
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        error = desk.parse({"error": {}}, status=429, headers=headers).error
    time.tzset()
    assert 3000 < error.retry_after <= 3600


@pytest.mark.parametrize(
    ("desk", "code", "kind"),
    [
        ("openai_chat", "insufficient_quota", "quota"),
        ("anthropic", "schema_enforcement_failed", "bad_call"),
        ("openai_chat", "rate_limit_exceeded", None),
    ],
    indirect=["desk"],
)
def test_an_error_has_its_kind_without_the_client(desk, code, kind):
    body = {"error": {"message": "no", "code": code}}
    assert desk.parse(body, status=429).error.kind == kind
    assert desk.stream([body]).error.kind == kind


@only(*servers.CHAT, "anthropic")
def test_a_reply_wrapped_in_data_is_read(desk):
    turn = desk.name, "Hi", [call("a", "ticket", {"n": 1})]
    wrapped = {"success": True, "data": servers.reply(*turn)}
    expected = desk.parse(wrapped["data"]).reply.message
    reply = desk.parse(wrapped).reply
    assert (reply.message, reply.raw) == (expected, wrapped)
    assert (
        desk.stream([{"data": event} for event in servers.events(*turn)]).reply.message
        == expected
    )

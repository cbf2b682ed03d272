"""Spans, as the real OpenTelemetry SDK records them, and the log of retries."""

import asyncio
import contextlib
import contextvars
import dataclasses
import gc
import json
import logging
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from ..support import ROOT
from .server import HELLO, LOOKUP, Response, chat, delta, failure

CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
KEY = "sk-0123456789abcdefghij"
TURN, TOOL, RUN = "chat scripted", "execute_tool search_sku", "invoke_agent"


class Spans(SpanProcessor):
    def __init__(self):
        self.exporter, self.at_start = InMemorySpanExporter(), []
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(self)
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.own = self.provider.get_tracer("app").start_as_current_span

    def on_start(self, span, parent_context=None):
        self.at_start.append((span.name, dict(span.attributes)))

    def named(self, name=None):
        return [s for s in self.exporter.get_finished_spans() if name in (None, s.name)]

    def one(self, name):
        [span] = self.named(name)
        return span

    def parents(self):
        """Pairs of each span's name and its parent's."""
        names = {span.context.span_id: span.name for span in self.named()}
        return sorted(
            (span.name, names[span.parent.span_id] if span.parent else "")
            for span in self.named()
        )

    def errors(self):
        failed = [span for span in self.named() if not span.status.is_ok]
        return {span.name: span.attributes["error.type"] for span in failed}

    def text(self):
        return "".join(span.to_json() for span in self.named())


@pytest.fixture
def spans(monkeypatch, caplog):
    """Also checks that every span has ended, and that OpenTelemetry had no complaint."""
    spans = Spans()
    # The real setter works only once in a process. The docs' example uses that one.
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: spans.provider)
    monkeypatch.delenv(CONTENT, raising=False)
    yield spans
    assert len(spans.named()) == len(spans.at_start)
    assert not trace.get_current_span().get_span_context().is_valid
    logged = caplog.get_records("call")
    assert [r.message for r in logged if r.name.startswith("opentelemetry")] == []


def searching(shop, function, *queries, **options):
    """A model that makes these calls and then answers, and their handler."""
    calls = [shop.tools.SearchSku(query=query) for query in queries or ["tea"]]
    handler = shop.handle(shop.tools.SearchSku, function, **options)
    return shop.ScriptedModel([calls, "Done"]), [handler]


def connect(shop, server, name="groq:llama", **options):
    return shop.connect(name, base_url=server.url, api_key=KEY, **options)


def test_a_run_its_turns_and_its_tools_follow_the_conventions(
    shop, serve, via, spans, messages
):
    first = chat(None, ("lookup_order", LOOKUP), tokens=(100, 20))
    first.body |= {"id": "chatcmpl-1", "model": "llama-0613"}
    first.body["usage"] |= {
        "prompt_tokens_details": {"cached_tokens": 60},
        "completion_tokens_details": {"reasoning_tokens": 0},
    }
    server = serve(first, chat("Sent"))
    handlers = [shop.handle(shop.tools.LookupOrder, lambda args: "shipped")]
    with spans.own("request"):
        via.run(connect(shop, server, max_tokens=99), messages, handlers, temperature=0)
    assert spans.parents() == [
        ("chat llama", RUN),
        ("chat llama", RUN),
        ("execute_tool lookup_order", RUN),
        (RUN, "request"),
        ("request", ""),
    ]
    turn, tool, _, run, _ = spans.named()
    assert [s.kind.name for s in (turn, tool, run)] == ["CLIENT", *["INTERNAL"] * 2]
    for_samplers = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "groq",
        "gen_ai.request.model": "llama",
        "server.address": "127.0.0.1",
        "server.port": server.server_port,
    }
    assert spans.at_start[2] == ("chat llama", for_samplers)
    assert dict(turn.attributes) == for_samplers | {
        "gen_ai.request.max_tokens": 99,
        "gen_ai.request.temperature": 0,
        "gen_ai.response.id": "chatcmpl-1",
        "gen_ai.response.model": "llama-0613",
        "gen_ai.response.finish_reasons": ("tool_calls",),
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
        "gen_ai.usage.cache_read.input_tokens": 60,
    }
    assert dict(tool.attributes) == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "lookup_order",
        "gen_ai.tool.type": "function",
        "gen_ai.tool.description": "Look up an order's status and contents.",
        "gen_ai.tool.call.id": "call_0",
    }
    assert dict(run.attributes) == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.request.model": "llama",
        "gen_ai.usage.input_tokens": 110,
        "gen_ai.usage.output_tokens": 25,
        "gen_ai.usage.cache_read.input_tokens": 60,
    }
    assert spans.errors() == {}


PROVIDER_NAMES = {
    "openai": "openai openai_chat openai_responses",
    "azure.ai.openai": "azure azure_responses",
    "anthropic": "anthropic foundry_anthropic",
    "aws.bedrock": "bedrock bedrock_anthropic",
    "gcp.gemini": "gemini",
    "gcp.vertex_ai": "vertex vertex_anthropic",
    "mistral_ai": "mistral",
    "x_ai": "xai",
    **{n: n for n in ("compatible", "deepseek", "groq", "ollama", "openrouter")},
}


@pytest.mark.parametrize(
    ("name", "expected"),
    [(n, known) for known, names in PROVIDER_NAMES.items() for n in names.split()],
)
def test_each_provider_has_its_conventional_name(shop, serve, spans, name, expected):
    cloud = {"region": "us", "project": "p"} if name == "vertex_anthropic" else {}
    llm = connect(shop, serve(failure(400)), f"{name}:m", **cloud)
    with llm, pytest.raises(shop.ProviderError):
        llm.send(HELLO)
    operation = "generate_content" if name in ("gemini", "vertex") else "chat"
    assert spans.one(f"{operation} m").attributes["gen_ai.provider.name"] == expected
    assert spans.errors() == {f"{operation} m": "400"}


def test_a_profile_says_where_a_response_has_its_id(shop, serve, spans):
    candidate = {"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}
    body = {"candidates": [candidate], "responseId": "r1", "modelVersion": "m-002"}
    with connect(shop, serve(Response(body)), "gemini:m") as llm:
        llm.send(HELLO)
    found = spans.one("generate_content m").attributes
    assert found["gen_ai.response.id"] == "r1"
    assert found["gen_ai.response.model"] == "m-002"


def test_a_typed_answer_has_the_output_type_json(shop, via, spans, messages):
    llm = shop.ScriptedModel(['{"query": "tea"}'] * 2)
    via.send(llm, HELLO, output=shop.tools.SearchSku)
    via.run(llm, messages, [], output=shop.tools.SearchSku)
    assert [s.attributes["gen_ai.output.type"] for s in spans.named(TURN)] == [
        "json"
    ] * 2


def test_an_http_clients_spans_are_children_of_the_turn(shop, serve, spans):
    def sign(request):
        with spans.own("POST"):
            return request

    with shop.connect("groq:llama", base_url=serve(chat("Hi")).url, auth=sign) as llm:
        llm.send(HELLO)
    assert spans.parents() == [("POST", "chat llama"), ("chat llama", "")]


def test_an_id_that_was_made_up_is_left_out(shop, spans, messages):
    llm, handlers = searching(shop, lambda args: "ok")
    llm.run(messages, handlers)
    assert "gen_ai.tool.call.id" not in spans.one(TOOL).attributes


@pytest.mark.parametrize("options", [{}, {"timeout": 60}], ids=["plain", "timeout"])
@pytest.mark.parametrize("concurrent", [False, True])
@pytest.mark.parametrize("kind", ["blocking", "thread", "async", "returns_coroutine"])
def test_a_handlers_spans_are_children_of_its_own_tools(
    shop, spans, messages, kind, concurrent, options
):
    def plain(args):
        with spans.own(args.query):
            time.sleep(0.01)
        return "ok"

    async def awaited(args):
        await asyncio.sleep(0)
        with spans.own(args.query):
            await asyncio.sleep(0.01)
        return "ok"

    functions = {"async": awaited, "returns_coroutine": lambda args: awaited(args)}
    llm, handlers = searching(shop, functions.get(kind, plain), "a", "b", **options)
    if kind == "blocking":
        llm.run(messages, handlers, concurrent=concurrent)
    else:
        asyncio.run(llm.arun(messages, handlers, concurrent=concurrent))
    assert spans.parents() == sorted(
        [("a", TOOL), ("b", TOOL), *[(TURN, RUN), (TOOL, RUN)] * 2, (RUN, "")]
    )
    assert spans.one("a").parent != spans.one("b").parent
    tools = {span.context.span_id: span for span in spans.named(TOOL)}
    for own in spans.one("a"), spans.one("b"):
        assert own.end_time <= tools[own.parent.span_id].end_time


def test_runs_at_the_same_time_keep_their_own_traces(shop, spans):
    async def serve_one():
        llm, handlers = searching(shop, lambda args: "ok")
        with spans.own("request"):
            await llm.arun(list(HELLO), handlers)

    async def main():
        await asyncio.gather(*(serve_one() for _ in range(5)))

    asyncio.run(main())
    traces = [span.context.trace_id for span in spans.named()]
    assert [traces.count(each) for each in set(traces)] == [5] * 5


def test_no_span_of_ours_is_current_between_events(shop, spans, messages):
    llm, handlers = searching(shop, lambda args: "ok")
    with spans.own("request") as request, llm.stream_run(messages, handlers) as run:
        assert {trace.get_current_span() for _ in run} == {request}

    async def main():
        llm, handlers = searching(shop, lambda args: "ok")
        with spans.own("request") as request:
            async with llm.astream_run(list(HELLO), handlers) as run:
                assert {trace.get_current_span() async for _ in run} == {request}

    asyncio.run(main())


def test_each_event_may_be_read_in_another_thread_or_task(shop, spans):
    """Web frameworks do so. The parent is the span in which the stream was made."""
    llm, handlers = searching(shop, lambda args: "ok")
    with spans.own("request"):
        run = llm.stream_run(list(HELLO), handlers)
    with ThreadPoolExecutor() as pool:
        while pool.submit(contextvars.Context().run, next, run, None).result():
            pass

    async def main():
        llm, handlers = searching(shop, lambda args: "ok")
        with spans.own("request"):
            run = llm.astream_run(list(HELLO), handlers)
        while await asyncio.ensure_future(anext(run, None)):
            pass

    asyncio.run(main())
    one = [(TURN, RUN), (TURN, RUN), (TOOL, RUN), (RUN, "request"), ("request", "")]
    assert spans.parents() == sorted(one * 2)


def test_a_tools_span_leaves_out_the_time_of_a_slow_reader(shop, spans, messages):
    llm, handlers = searching(shop, lambda args: "ok")
    times = {}
    for event in llm.stream_run(messages, handlers):
        times[type(event)] = time.time_ns()
    assert spans.one(TOOL).start_time >= times[shop.ToolStarted]


@pytest.mark.parametrize("events", range(9))
@pytest.mark.parametrize("how", ["close", "drop", "aclose", "drop_async"])
def test_a_run_that_is_left_early_ends_its_spans(shop, spans, messages, how, events):
    llm, handlers = searching(shop, lambda args: "ok")

    async def main():
        run = llm.astream_run(messages, handlers)
        for _ in range(events):
            await anext(run)
        if how == "aclose":
            await run.aclose()
        del run
        gc.collect(1)
        async with asyncio.timeout(30):
            while len(spans.named()) < len(spans.at_start):
                await asyncio.sleep(0.001)

    if how in ("aclose", "drop_async"):
        asyncio.run(main())
    else:
        run = llm.stream_run(messages, handlers)
        for _ in range(events):
            next(run)
        if how == "close":
            run.close()
        else:
            del run
    assert len(spans.named(RUN)) == bool(events)
    assert spans.errors() == {}


def test_a_cancelled_turn_ends_its_spans(shop, serve, spans, messages):
    release = threading.Event()
    server = serve(Response([delta("Hi"), release]))

    async def main():
        async with connect(shop, server) as llm, llm.astream_run(messages, []) as run:
            await anext(run)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(run), 0.05)

    asyncio.run(main())
    release.set()
    assert spans.parents() == [("chat llama", RUN), (RUN, "")]
    assert spans.errors() == {}


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_handler_that_is_given_up_ends_its_span(shop, spans, messages, is_cancelled):
    entered = asyncio.Event()

    async def hang(args):
        entered.set()
        await asyncio.Event().wait()

    timeout = None if is_cancelled else 0.01
    llm, handlers = searching(shop, hang, idempotent=True, timeout=timeout)

    async def main():
        task = asyncio.create_task(llm.arun(messages, handlers))
        await entered.wait()
        if is_cancelled:
            task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    assert spans.errors() == {TOOL: "cancelled" if is_cancelled else "timeout"}


def test_a_task_that_is_collected_unfinished_detaches_nothing(shop, spans, monkeypatch):
    # Python complains of any async generator that is abandoned in the middle of a step.
    monkeypatch.setattr(sys, "unraisablehook", lambda complaint: None)

    class Pause:
        def __await__(self):
            yield

    llm = shop.ScriptedModel(["Hi"], on_exchange=lambda exchange: Pause())
    work = llm.asend(HELLO)
    contextvars.Context().run(work.send, None)
    with contextlib.suppress(RuntimeError):
        work.close()
    del work
    while gc.collect():
        pass
    assert spans.parents() == [(TURN, "")]


def test_a_pause_is_no_error_but_an_unknown_outcome_is(shop, via, spans, messages):
    release = threading.Event()
    llm, handlers = searching(
        shop, lambda args: release.wait(10), needs_approval=True, timeout=0.05
    )
    with pytest.raises(shop.ApprovalNeeded) as pause:
        via.run(llm, messages, handlers)
    assert spans.parents() == [(TURN, RUN), (RUN, "")] and spans.errors() == {}
    with pytest.raises(shop.OutcomeUnknown):
        via.run(llm, messages, handlers, approve=pause.value.calls)
    release.set()
    assert spans.errors() == {TOOL: "timeout", RUN: "OutcomeUnknown"}


def test_a_handlers_exception_reaches_the_caller_as_it_is(shop, via, spans, messages):
    @dataclasses.dataclass(frozen=True)
    class Declined(Exception):
        code: int

    def search(args):
        raise Declined(5)

    llm, handlers = searching(shop, search)
    with pytest.raises(Declined):
        via.run(llm, messages, handlers)
    assert spans.errors() == {TOOL: "Declined", RUN: "Declined"}


def test_a_stream_tells_of_its_first_output_and_of_a_cut(shop, serve, via, spans):
    server = serve(Response([0.05, delta("Hi")], is_dropped=True))
    with pytest.raises(shop.ReplyError):
        via.stream(connect(shop, server), [], HELLO)
    found = spans.one("chat llama").attributes
    assert found["gen_ai.request.stream"] is True
    assert found["gen_ai.response.time_to_first_chunk"] >= 0.05
    assert found["gen_ai.response.finish_reasons"] == ("error",)
    assert spans.errors() == {"chat llama": "ReplyError"}


def falling_back(shop, serve):
    down = serve(*[failure(503, f"SECRET {KEY}")] * 2)
    up = serve(chat("Hi"))
    first = shop.Route(connect(shop, down, max_retries=1), temperature=1)
    return shop.Router([first, shop.Route(connect(shop, up, "xai:grok"), 0)]), up


def test_a_routers_turn_names_the_model_that_answered(shop, serve, via, spans):
    llm, up = falling_back(shop, serve)
    via.send(llm, HELLO)
    assert spans.parents() == [("chat grok", "")] and spans.errors() == {}
    found = spans.one("chat grok").attributes
    assert found["gen_ai.provider.name"] == "x_ai"
    assert found["gen_ai.request.model"] == "grok"
    assert found["server.port"] == up.server_port
    assert "gen_ai.request.temperature" not in found


def test_retries_and_fallbacks_are_logged_without_content(shop, serve, via, caplog):
    via.send(falling_back(shop, serve)[0], HELLO)
    logged = [r for r in caplog.records if r.name.startswith(f"{shop.__name__}.")]
    retry, down, fallback = (record.getMessage() for record in logged)
    assert retry.startswith("attempt 1 on groq:llama failed (503); trying again after")
    assert (down, fallback) == ("groq:llama is down (503)", "falling back to xai:grok")
    assert {record.levelno for record in logged} == {logging.WARNING}
    assert "SECRET" not in str([vars(record) for record in logged])


def failing_run(shop):
    """The word SECRET is in a prompt, a reply, arguments, a result and three errors."""

    def search(args):
        if args.query == "SECRET fine":
            return {"found": "SECRET"}
        raise (shop.ToolError if args.query == "SECRET told" else KeyError)(args.query)

    tool = shop.tools.SearchSku
    bad = shop.ScriptedCall(tool, {"SECRET": 1})
    calls = [tool(query=f"SECRET {word}") for word in ("fine", "told", "raised")]
    llm = shop.ScriptedModel([bad, bad, ["SECRET", *calls]])
    messages = [{"role": role, "content": "SECRET"} for role in ("system", "user")]
    with pytest.raises(KeyError):
        llm.run(messages, [shop.handle(tool, search)])


@pytest.mark.parametrize("value", [None, "true", "NO_CONTENT", "EVENT_ONLY"])
def test_there_is_no_content_unless_it_is_asked_for(
    shop, spans, monkeypatch, caplog, value
):
    if value:
        monkeypatch.setenv(CONTENT, value)
    failing_run(shop)
    types = [span.attributes.get("error.type") for span in spans.named()]
    assert types == ["ReplyError", None, None, "ToolError", "KeyError", "KeyError"]
    assert "SECRET" not in spans.text() + caplog.text


@pytest.mark.parametrize("value", ["SPAN_ONLY", "span_and_event"])
def test_content_has_the_conventional_form(shop, spans, monkeypatch, value):
    monkeypatch.setenv(CONTENT, value)
    failing_run(shop)
    _, turn, fine, told, _, run = spans.named()

    def read(span, name):
        return json.loads(span.attributes[f"gen_ai.{name}"])

    said = {"type": "text", "content": "SECRET"}
    assert read(turn, "system_instructions") == [said]
    user, assistant, results = read(turn, "input.messages")
    assert user == {"role": "user", "parts": [said]}
    [call], [result] = assistant["parts"], results["parts"]
    assert (call["type"], call["name"]) == ("tool_call", "search_sku")
    assert results["role"] == "tool"
    assert (result["type"], result["id"]) == ("tool_call_response", call["id"])
    [answer] = read(turn, "output.messages")
    assert answer["parts"][0] == said
    assert answer["parts"][1]["arguments"] == {"query": "SECRET fine"}
    assert read(fine, "tool.call.arguments") == {"query": "SECRET fine"}
    assert read(fine, "tool.call.result") == {"found": "SECRET"}
    assert told.status.description == "SECRET told"
    assert "gen_ai.tool.call.result" not in told.attributes
    assert [event.name for event in run.events] == ["exception"]


def test_content_holds_no_key_no_image_bytes_and_no_broken_text(
    shop, serve, spans, monkeypatch
):
    monkeypatch.setenv(CONTENT, "SPAN_ONLY")
    image = shop.Image(b"\x89PNG\r\n\x1a\n" + bytes(100_000), "image/png")
    content = ["half \ud83d", image, shop.Image(url="https://example.com/a.png")]
    llm = connect(shop, serve(failure(401, f"wrong key {KEY}")))
    with llm, pytest.raises(shop.ProviderError):
        llm.send([{"role": "user", "content": content}])
    [sent] = json.loads(
        spans.one("chat llama").attributes["gen_ai.input.messages"].encode()
    )
    assert [part["type"] for part in sent["parts"]] == ["text", "blob", "uri"]
    assert "wrong key" in spans.text() and KEY not in spans.text()
    assert len(spans.text()) < 20_000


def test_a_document_is_recorded_without_its_bytes(shop, spans, monkeypatch):
    monkeypatch.setenv(CONTENT, "SPAN_ONLY")
    document = shop.Document(b"An invoice", "text/plain")
    llm, handlers = searching(shop, lambda args: document)
    llm.run([{"role": "user", "content": [document]}], handlers)
    part = {
        "type": "blob",
        "modality": "document",
        "mime_type": "text/plain",
        "content": "",
    }
    sent = json.loads(spans.named(TURN)[0].attributes["gen_ai.input.messages"])
    assert sent == [{"role": "user", "parts": [part]}]
    assert json.loads(spans.one(TOOL).attributes["gen_ai.tool.call.result"]) == [part]


def test_a_bad_transcript_raises_its_own_error(shop, spans, monkeypatch):
    monkeypatch.setenv(CONTENT, "SPAN_ONLY")
    with pytest.raises(shop.RequestError):
        shop.ScriptedModel(["Hi"]).send([{"content": 1}])
    assert spans.errors() == {TURN: "RequestError"}


UNTRACED = """
import sys
from generated import ProviderError, Route, Router, ScriptedModel, handle
from generated.tools import SearchSku

def frames(messages):
    frame = sys._getframe()
    while frame := frame.f_back:
        assert "tracing" not in frame.f_code.co_filename
    return SearchSku(query="tea")

def run():
    down = ScriptedModel([ProviderError("down", status=503)] * 2)
    llm = Router([Route(down), Route(ScriptedModel([frames, "Done"]), 0)])
    messages = [{"role": "user", "content": "Hi"}]
    print(llm.stream_run(messages, [handle(SearchSku, lambda args: "ok")]).finish().text)

run()
assert "opentelemetry" not in sys.modules
import opentelemetry.trace
run()
"""


def test_with_no_provider_nothing_is_imported_wrapped_or_printed():
    done = subprocess.run(
        [sys.executable, "-c", UNTRACED], cwd=ROOT, capture_output=True, text=True
    )
    assert (done.stderr, done.stdout) == ("", "Done\nDone\n")


def test_a_result_that_is_lost_fails_its_tools_span(shop, spans, monkeypatch):
    monkeypatch.setenv(CONTENT, "SPAN_ONLY")
    tool = shop.tools.SearchSku
    llm = shop.ScriptedModel([tool(query="tea")])
    with pytest.raises(shop.InvalidResult):
        llm.run(list(HELLO), [shop.handle(tool, lambda args: object())])
    _, handler, _ = spans.named()
    assert handler.attributes["error.type"] == "InvalidResult"
    assert "gen_ai.tool.call.result" not in handler.attributes

"""Each feature at two sizes. Linear work takes as long as ten times a tenth of it."""

import functools
import json
from collections.abc import Callable, Iterator
from typing import Any

from codegen.importing.openapi import read_openapi

from .inputs import SCRATCH, Json, package, workloads
from .measure import Row, Work, race, repeated
from .replies import reply_with_call

_LINEAR = 0.5  # larger data misses the processor's caches more often
_QUESTION = {"role": "user", "content": "What is in stock?"}
_ROW = {
    "type": "object",
    "properties": {
        "sku": {"type": "string", "pattern": "^SKU-[0-9]+$"},
        "price": {"type": "number", "minimum": 0},
    },
    "required": ["sku", "price"],
}
_TABLE = {
    "type": "object",
    "properties": {"rows": {"type": "array", "items": _ROW}},
    "required": ["rows"],
}


def run() -> Iterator[Row]:
    features: list[tuple[str, int, Callable[[int], Work]]] = [
        ("A typed answer of {:,} rows", 5000, _typed_answer),
        ("The same streamed, {:,} rows", 5000, _streamed_answer),
        ("A typed result of {:,} rows", 5000, _typed_result),
        ("A request with a document of {:,} KB", 10_000, _large_document),
        ("A request with {:,} documents of 20 KB", 500, _many_documents),
        ("A request with one document and {:,} messages", 2000, _document_and_talk),
        ("Saving and loading a document of {:,} KB", 10_000, _saved_document),
        ("trim_messages, {:,} messages", 5000, _trimming),
        ("from_openai, {:,} messages", 5000, _from_openai),
        ("dump_messages, {:,} messages", 5000, _saving),
        ("load_messages, {:,} messages", 5000, _loading),
        ("A checkpointed run of 5 steps after {:,} messages", 2000, _checkpointed),
        ("OpenAPI import, {:,} operations", 1000, _openapi),
    ]
    for label, size, prepare in features:
        works = {"large": prepare(size), "small": repeated(prepare(size // 10), 10)}
        large, small = race(works, 3).values()
        work = f"{label.format(size)}: {10 * large / small:.1f}x the time of a tenth"
        yield Row(work, "10 x a tenth", large, small, _LINEAR)


@functools.cache
def _stock() -> Any:
    tool = {"name": "stock", "description": "Stock.", "inputSchema": _TABLE}
    return package("stock", [{**tool, "outputSchema": _TABLE}])


def _table(count: int) -> Json:
    return {"rows": [{"sku": f"SKU-{n}", "price": n + 0.5} for n in range(count)]}


def _typed_answer(count: int) -> Work:
    own = _stock()
    reply = json.loads(reply_with_call("openai_chat", "", {}))
    message = {"role": "assistant", "content": json.dumps(_table(count))}
    reply["choices"][0] |= {"message": message, "finish_reason": "stop"}
    payload = json.dumps(reply).encode()
    build = own.providers.openai_chat.build_request
    return lambda: build("m", [_QUESTION], output=own.tools.Stock).parse(payload).output


def _streamed_answer(count: int) -> Work:
    own, text = _stock(), json.dumps(_table(count))
    choices: list[Json] = [
        {"delta": {"content": text[n : n + 40]}} for n in range(0, len(text), 40)
    ]
    choices.append({"delta": {}, "finish_reason": "stop"})
    events = [f"data: {json.dumps({'choices': [c]})}\n\n".encode() for c in choices]
    build = own.providers.openai_chat.build_request

    def work() -> object:
        stream = build("m", [_QUESTION], output=own.tools.Stock, stream=True).stream()
        for event in (*events, b"data: [DONE]\n\n"):
            stream.feed(event)
        return stream.finish().output

    return work


def _typed_result(count: int) -> Work:
    own = _stock()
    result = own.tools.StockResult.from_dict(_table(count))
    handlers = [own.handle(own.tools.Stock, lambda _: result)]
    script = [own.tools.Stock(rows=[]), "Done."]
    return lambda: own.ScriptedModel(script).run([_QUESTION], handlers)


def _with_documents(count: int, kilobytes: int) -> list[Json]:
    data = b"%PDF-" + bytes(kilobytes * 1000)
    document = workloads()[0].package.Document(data, "application/pdf")
    return [{"role": "user", "content": ["Read this.", *[document] * count]}]


def _request(messages: list[Json]) -> Work:
    build = workloads()[0].package.providers.anthropic.build_request
    return lambda: build("m", messages)


def _large_document(kilobytes: int) -> Work:
    return _request(_with_documents(1, kilobytes))


def _many_documents(count: int) -> Work:
    return _request(_with_documents(count, 20))


def _document_and_talk(length: int) -> Work:
    return _request(workloads()[0].transcript(length + 1) + _with_documents(1, 300))


def _saved_document(kilobytes: int) -> Work:
    own, messages = workloads()[0].package, _with_documents(1, kilobytes)
    return lambda: own.load_messages(own.dump_messages(messages))


def _trimming(length: int) -> Work:
    own, messages = workloads()[0].package, workloads()[0].transcript(length + 1)
    budget = own.estimate_tokens(messages) // 4
    return lambda: own.trim_messages(messages, max_tokens=budget)


def _from_openai(length: int) -> Work:
    own, messages = workloads()[0].package, workloads()[0].transcript(length + 1)
    theirs = own.providers.openai_chat.build_request("m", messages).body["messages"]
    return lambda: own.from_openai(theirs)


def _saving(length: int) -> Work:
    own, messages = workloads()[0].package, workloads()[0].transcript(length + 1)
    return lambda: own.dump_messages(messages)


def _loading(length: int) -> Work:
    return functools.partial(workloads()[0].package.load_messages, _saving(length)())


def _checkpointed(length: int) -> Work:
    """Each step sends and saves the whole transcript, so the steps are what is fixed."""
    load = workloads()[0]
    own, messages = load.package, load.transcript(length + 1)
    handlers = [own.handle(tool, lambda _: "Done.") for tool in own.tools.TOOLS]
    script = [*(own.ScriptedCall(*call) for call in load.calls[:4]), "Done."]
    return lambda: own.ScriptedModel(script).run(
        list(messages), handlers, checkpoint=own.dump_messages
    )


def _openapi(count: int) -> Work:
    def operation(number: int) -> Json:
        schema = {"$ref": f"#/components/schemas/Table{number}"}
        content = {"content": {"application/json": {"schema": schema}}}
        key = {"name": "id", "in": "path", "required": True, "schema": {}}
        return {
            "operationId": f"replace{number}",
            "parameters": [key],
            "requestBody": content,
            "responses": {"200": {"description": "The table.", **content}},
        }

    document = {
        "openapi": "3.1.0",
        "info": {"title": "Stock", "version": "1"},
        "paths": {f"/t{n}/{{id}}": {"put": operation(n)} for n in range(count)},
        "components": {"schemas": {f"Table{n}": _TABLE for n in range(count)}},
    }
    path = SCRATCH / f"openapi{count}.json"
    path.write_text(json.dumps(document))
    return lambda: [tool.spec() for tool in read_openapi(path, None, SCRATCH).tools]

"""Documents go to each provider in its own part, or as text, or are refused."""

import base64
import json

import pytest

from ..support import build_package
from . import test_sdks
from .desk import SPECS, Desk, history_of, only, results, user
from .recordings import QUESTION, exchanges, objects_in
from .rules import CHECKERS
from .servers import PROVIDERS

PDF, DATA = "application/pdf", b"%PDF-1.4 invoice"
URL = "https://example.com/a.pdf?v=2"
NO_PDF = ("deepseek", "compatible", "ollama")
FETCHES = ("openai_responses", "anthropic", "gemini", "mistral")


def placed(desk, part):
    """Transcripts with the part in each place where it may stand."""
    yield [user([part])]
    yield [user(["Read this.", part, part])]
    for content in (part, ["Found:", part]):
        for is_error in (False, True):
            result = {"id": "a", "content": content, "is_error": is_error}
            answer = {"role": "tool_results", "results": [result]}
            yield [QUESTION, desk.turn("a"), answer]


@pytest.mark.parametrize("name", PROVIDERS)
def test_requests_with_documents_are_legal_or_refused(shop, name):
    desk, check_types = Desk(shop, name), test_sdks._CHECKERS[name]()
    cases = [
        (shop.Document(DATA, PDF, name="a b.pdf"), name not in NO_PDF, DATA),
        (shop.Document(url=URL), name in FETCHES, URL.encode()),
        (shop.Document(b"total: 12", "text/plain"), True, b"total: 12"),
        (shop.Document(b"total,12", "text/csv"), True, b"total,12"),
        (shop.Document(b"[12, 13]", "application/json"), True, b"[12, 13]"),
        (shop.Document(b"PK", "application/zip"), False, b""),
    ]
    for document, is_taken, shown in cases:
        for messages in placed(desk, document):
            if not is_taken:
                fault = f"message {len(messages) - 1}: {name} cannot .* document"
                with pytest.raises(shop.RequestError, match=fault):
                    desk.request(messages)
                continue
            request = desk.request(messages, tools=None, cache=True)
            sent = request.content
            assert shown in sent or base64.b64encode(shown) in sent
            assert b"image" not in sent.lower()
            CHECKERS[name](request.body)
            check_types(request.body)


def check_knows_no_documents(desk):
    package = desk.package
    for messages in placed(desk, package.Document(b"total: 12", "txt", name="a")):
        request = desk.request(messages)
        assert b'<document name=\\"a\\">\\ntotal: 12\\n</document>' in request.content
        assert b"image" not in request.content
        assert any("as text" in note for note in request.notes)
    for document in (package.Document(DATA, PDF), package.Document(url=URL)):
        for messages in placed(desk, document):
            pytest.raises(package.RequestError, desk.request, messages)


@only(*NO_PDF)
def test_text_goes_in_as_text_where_there_is_no_part_for_it(desk):
    check_knows_no_documents(desk)
    text = desk.package.Document(b"12", "text/plain")
    (message,) = history_of(desk.request([user(["Sum:", text])]).body)
    assert message["content"] == "Sum:\n\n<document>\n12\n</document>"


def test_a_template_that_replaces_a_builtins_transcript_gets_no_documents(tmp_path):
    (tmp_path / "own.toml").write_text('extends = "openai_responses"')
    (tmp_path / "own.py.jinja").write_text("""
{% extends "providers/openai_responses.py.jinja" %}
{% block transcript_out %}
def _input(prompt):
    parts = [p for t in prompt.turns if isinstance(t, User) for p in t.parts]
    for turn in prompt.turns:
        for result in turn.results if isinstance(turn, Results) else ():
            parts += [result.text, *result.images]
    return [p if isinstance(p, str) else {"image": p.as_url} for p in parts]
{% endblock %}""")
    package = build_package(tmp_path, SPECS, providers=("own",), templates=tmp_path)
    check_knows_no_documents(Desk(package, "own"))


def document_parts(body):
    """Each part that holds a document's data or URL, in the SDK's spelling."""
    text = json.dumps(history_of(body))
    for old, new in (("inline_data", "inlineData"), ("mime_type", "mimeType")):
        text = text.replace(f'"{old}"', f'"{new}"')
    text = text.replace('"file_data": {', '"fileData": {').replace(
        "file_uri", "fileUri"
    )
    for part in objects_in(json.loads(text)):
        blob = part.get("inlineData") or part.get("fileData") or {}
        if "data" in blob:  # Google's SDK uses the other alphabet of base64
            blob["data"] = blob["data"].replace("-", "+").replace("_", "/")
        is_typed = part.get("type") in (
            "document",
            "input_file",
            "file",
            "document_url",
        )
        if blob.get("mimeType") in (PDF, "text/plain") or "document" in part:
            yield part
        elif is_typed and len(part) > 1 and "file_id" not in json.dumps(part):
            yield {key: value for key, value in part.items() if value is not None}


def document_of(package, part):
    fields = {key: value for each in objects_in(part) for key, value in each.items()}

    def first(*keys):
        return next((fields[key] for key in keys if key in fields), "")

    name = first("title", "filename", "document_name", "name")
    kind = first("media_type", "mimeType", "format")
    if url := first("url", "file_url", "file_data", "document_url", "fileUri", "uri"):
        return package.Document(url=url, media_type=kind, name=name)
    data = first("data", "bytes")
    is_plain = fields.get("type") == "text"
    data = data.encode() if is_plain else base64.b64decode(data)
    return package.Document(data, kind, name=name)


@pytest.mark.parametrize(
    "wire", ["anthropic", "openai_responses", "openai_chat", "gemini", "bedrock"]
)
def test_documents_are_sent_as_they_were_accepted(package, wire):
    matched = 0
    for exchange in exchanges(wire):
        accepted = list(document_parts(exchange["request"]))
        if exchange["status"] != 200 or not accepted:
            continue
        preset = "openrouter" if exchange["provider"] == "openrouter" else None
        name = {"mistral": "mistral", "openrouter": "compatible"}
        desk = Desk(package, name.get(exchange["provider"], wire))
        documents = [document_of(package, part) for part in accepted]
        messages = [[user(documents)], [desk.turn("a"), results(("a", documents))]]
        if wire == "bedrock":  # the recordings hide the part of a name that varies
            for part in accepted:
                part["document"]["name"] = part["document"]["name"].replace("_", " ")
        for each in messages:
            sent = list(document_parts(desk.request(each, preset=preset).body))
            # Where a result holds only text, the text of a document stays in it.
            is_text = each is messages[1] and documents[0].is_text
            if not (is_text and wire in ("gemini", "bedrock")):
                assert sent == accepted, exchange["id"]
        matched += 1
    print(f"{wire}: {matched} requests with documents")
    assert matched >= 5


@only("bedrock")
def test_bedrocks_rules_for_documents(desk):
    made = desk.package.Document
    names = ["naïve  v1.2.txt", "naïve  v1.2.txt", "請求書", "x" * 300]
    parts = [made(b"a", "text/plain", name=name) for name in names]
    (message,) = desk.request([user(parts)]).body["messages"]
    *documents, text = message["content"]
    assert "text" in text and [each["document"]["name"] for each in documents] == [
        "na ve v1 2 txt",
        "na ve v1 2 txt (2)",
        "Document 3",
        "x" * 150,
    ]
    (message,) = desk.request([user(["Read.", parts[0]])], cache=True).body["messages"]
    kinds = [kind for block in message["content"] for kind in block]
    assert kinds == ["text", "cachePoint", "document"]


def test_only_a_transcript_with_a_document_is_saved_in_format_2(package):
    image = package.Image(b"picture", "image/png")
    assert package.dump_messages([user([image])]).startswith('{"format":1,')
    for part in (package.Document(DATA, PDF, name="é.pdf"), package.Document(url=URL)):
        for messages in ([user([part, image])], [results(("a", part))]):
            saved = package.dump_messages(messages)
            assert saved.startswith('{"format":2,')
            assert package.load_messages(saved) == messages
            assert package.load_messages(saved.encode()) == messages


@only("anthropic")
def test_state_is_bound_to_the_documents_before_it(desk):
    def asking(data, name):
        return [user([desk.package.Document(data, PDF, name=name)])]

    reply = desk.answer(
        "Hi", secret="s3", request=desk.request(asking(DATA, "a"))
    ).reply
    for data, name in ((DATA, "a"), (DATA, "b"), (DATA + b"!", "a")):
        request = desk.request([*asking(data, name), reply.message, QUESTION])
        assert request.context.history.has_state == ((data, name) == (DATA, "a"))


def test_a_handler_may_return_documents(package):
    document = package.Document(b"open", "text/plain")
    for returned in (document, ["Here:", document]):
        turns = [package.ScriptedCall("status", {}), "Done."]
        handler = package.handle(package.tools.Status, lambda _, r=returned: r)
        messages = [QUESTION]
        package.ScriptedModel(turns).run(messages, [handler])
        assert messages[2]["results"][0]["content"] == returned


def test_from_openai_reads_files(package):
    encoded = base64.b64encode(DATA).decode()
    for source in (f"data:{PDF};base64,{encoded}", encoded):
        file = {"type": "file", "file": {"filename": "a.pdf", "file_data": source}}
        (message,) = package.from_openai([user([file])])
        assert message["content"] == [package.Document(DATA, PDF, name="a.pdf")]


def test_documents_are_counted_and_trimmed_by_their_size(package):
    def size(data, kind):
        return package.estimate_tokens([user([package.Document(data, kind)])])

    assert 10_000 < size(b"x" * 30_000, "text/plain") < 10_020
    assert size(DATA + b"/Type /Pages " + b"/Type /Page " * 3, PDF) == 7504
    log = package.Document(b"start " + b"x" * 90_000 + b" end", "text/plain")
    messages = [QUESTION, Desk(package, "gemini").turn("a"), results(("a", log))]
    trimmed = package.trim_messages(messages, 500)
    shown = trimmed[-1]["results"][0]["content"]
    assert all(words in shown for words in ("start", "shortened", "end"))
    assert package.estimate_tokens(trimmed) <= 500

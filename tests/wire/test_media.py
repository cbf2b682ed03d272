"""Media types are spelled as providers want them, and large files stay cheap."""

import json
import random
import tracemalloc

import pytest

from .desk import Desk, only, results, system, user
from .recordings import QUESTION

PDF = b"%PDF-1.4 invoice"


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("image/jpg", "jpeg"), ("IMAGE/JPG", "jpeg"), ("image/pjpeg", "jpeg"),
        ("image/jfif", "jpeg"), ("jpg", "jpeg"), (".png", "png"), ("image/x-png", "png"),
        (" image/png; charset=binary", "png"), ("images/webp", "webp"),
    ],
)  # fmt: skip
def test_a_misspelt_type_is_sent_as_the_proper_one(desk, given, sent):
    made = desk.package.Image
    proper = desk.request([user([made(b"abc", f"image/{sent}")])])
    for image in (made(b"abc", given), made(url=f"data:{given};base64,YWJj")):
        assert desk.request([user([image])]).content == proper.content
    assert desk.name == "ollama" or sent.encode() in proper.content


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        ("Image", (PDF, "application/pdf"), "use a Document"),
        ("Image", (PDF, "image/png"), "use a Document"),
        ("Image", (b"a", "text/plain"), "use a Document"),
        ("Image", (b"a", "image/*"), "cannot hold"),
        ("Image", (b"", "", "https://example.com/a.PDF"), "use a Document"),
        ("Image", (b"", "", "data:application/pdf;base64,YWJj"), "use a Document"),
        ("Image", ("YWJj", "image/png"), "needs bytes"),
        ("Document", (b"a", "image/png"), "use an Image"),
        ("Document", (b"a",), "needs either"),
        ("Document", (b"", "text/csv"), "has no data"),
        ("Document", (b"caf\xe9", "text/csv"), "charset=cp1252"),
        ("Document", (b"a", "text/csv; charset=none"), "unknown encoding"),
    ],
)
def test_what_is_not_of_its_kind_is_refused(package, kind, fields, words):
    with pytest.raises(package.RequestError, match=words):
        getattr(package, kind)(*fields)


def test_text_in_a_named_encoding_is_read(package):
    assert package.Document(b"caf\xe9", "text/csv; charset=cp1252").text == "café"


@only("anthropic", "bedrock")
def test_a_type_of_image_that_a_provider_lacks_is_refused(desk):
    with pytest.raises(desk.package.RequestError, match="message 0: .* image/bmp"):
        desk.request([user([desk.package.Image(b"BM", "image/bmp")])])


@only("gemini")
def test_gemini_is_told_the_type_of_a_url(desk):
    def sent(url, **more):
        body = desk.request([user([desk.package.Image(url=url, **more)])]).body
        return body["contents"][0]["parts"][0]["fileData"].get("mimeType")

    assert sent("https://example.com/a.JPG?size=2.png#top") == "image/jpeg"
    assert sent("gs://bucket/a", media_type="image/png") == "image/png"
    assert sent("https://generativelanguage.googleapis.com/v1beta/files/a1") is None
    with pytest.raises(desk.package.RequestError, match="pass media_type="):
        sent("https://example.com/a")


@pytest.mark.parametrize("kind", ["application/pdf", "image/png"])
def test_a_pdf_that_was_saved_as_an_image_loads_as_a_document(package, kind):
    image = {"$type": "image", "value": ["JVBERi0xLjQgaW52b2ljZQ==", kind, ""]}
    saved = json.dumps({"format": 1, "messages": [user([image])]})
    assert package.load_messages(saved) == [user([package.Document(PDF, "pdf")])]


def with_images(desk, size, count):
    made = random.Random(0).randbytes
    images = [
        desk.package.Image(made(size // count), "image/png") for _ in range(count)
    ]
    if count > 1:
        images.append(desk.package.Image(url="https://example.com/a.png"))
    kept = images[: count + (desk.name not in ("bedrock", "ollama"))]
    asked = [system("Be brief."), user(["Look 😀", *kept[::2]]), desk.turn("a")]
    return [*asked, results(("a", ["é", *kept[1::2]]))]


@only("anthropic")
def test_the_digest_of_images_is_the_same_in_every_release(desk):
    request = desk.request(with_images(desk, 2**20, 3), tools=None)
    reply = desk.answer("Hi", secret="s", request=request).reply
    assert reply.message["state"]["prefix"] == "5231811eef4235205b249c86911ad49e"


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


SIZE = 12_000_000


@pytest.mark.parametrize("count", [1, 12])
def test_a_request_takes_less_than_three_times_its_images(desk, count):
    messages = with_images(desk, SIZE, count)
    desk.request()  # so that no import is counted

    def build():
        request = desk.request(messages)
        request.context.history.digest()
        return request

    request, peak = peak_of(build)
    assert peak < 3 * SIZE
    text = json.dumps(request.body, ensure_ascii=False)
    assert "Look 😀" in text and messages[1]["content"][1].base64 in text


@pytest.mark.parametrize("count", [1, 12])
def test_saving_and_loading_take_less_than_three_times_the_images(package, count):
    messages = with_images(Desk(package, "anthropic"), SIZE, count)
    saved, peak = peak_of(lambda: package.dump_messages(messages))
    assert peak < 3 * SIZE
    unescaped = json.dumps(json.loads(saved), ensure_ascii=False)
    for text in (saved, saved.encode(), unescaped, unescaped.encode()):
        loaded, peak = peak_of(lambda text=text: package.load_messages(text))
        assert peak < 3 * SIZE and loaded == messages


def test_a_large_request_is_written_as_a_small_one_is(desk):
    def built(data):
        image = desk.package.Image(data, "image/png")
        long = {"n": 10**30, "text": 'é"\n' * 200_000 + "\ud83d", 1: [{}, [], None]}
        request = desk.request([user([image]), desk.turn("a"), results(("a", long))])
        return request.content.replace(image.base64.encode(), b""), request.notes

    assert built(b"large" * 100_000) == built(b"small")
    with pytest.raises(desk.package.RequestError, match="cannot be encoded"):
        messages = [QUESTION, user([desk.package.Image(b"x" * 2**19, "png")])]
        desk.request(messages, extra={"a": float("nan")})

"""Images and documents, which stand beside text in user messages and in results."""

from __future__ import annotations

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..errors import RequestError, shorten

PDF = "application/pdf"
_OFFICE = "application/vnd.openxmlformats-officedocument"
OFFICE_TYPES = {
    "doc": "application/msword",
    "docx": f"{_OFFICE}.wordprocessingml.document",
    "xls": "application/vnd.ms-excel",
    "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    "pptx": f"{_OFFICE}.presentationml.presentation",
}
# `mimetypes` is not used, since its answers differ between machines.
_TYPE_BY_EXTENSION = {
    **{name: f"image/{name}" for name in ("png", "gif", "webp", "heic", "heif")},
    **dict.fromkeys(("jpg", "jpeg", "jpe", "jfif"), "image/jpeg"),
    **{"txt": "text/plain", "md": "text/markdown", "csv": "text/csv"},
    **{"html": "text/html", "json": "application/json", "pdf": PDF},
    **OFFICE_TYPES,
}
_MISSPELT = re.compile(r"(?:images?/|img/|application/)?(?:x-|p(?=jpe?g)|\.)?(\w+)")
_TEXT_TYPE = re.compile(r"text/.+|application/(.+[+-])?(json|ndjson|xml|yaml|toml)")
_PIECE_BYTES = 3 * 2**16  # a multiple of three, so that no piece of base64 is padded


@dataclass(repr=False)
class Media:
    """What an Image and a Document share. A `data:` URL is read into `data`."""

    data: bytes = b""
    media_type: str = ""
    url: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.data, (bytes, bytearray, memoryview)):
            raise self._error(f"needs bytes as data, not {type(self.data).__name__}")
        if not (isinstance(self.url, str) and isinstance(self.media_type, str)):
            raise self._error("needs text as its media_type and url")
        if self.url[:5].lower() == "data:" and not self.data:
            self._read_data_url()
        if self.media_type and not (self.data or self.url):
            raise self._error("has no data; its file may be empty")
        if bool(self.url) == bool(self.data) or (self.data and not self.media_type):
            raise self._error("needs either data and media_type, or url")
        self.data = bytes(self.data)
        name = self.media_type.partition(";")[0].strip().lower()
        misspelt = _MISSPELT.fullmatch(name)
        self.media_type = _TYPE_BY_EXTENSION.get(misspelt[1] if misspelt else "", name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url or self.media_type!r})"

    @property
    def known_type(self) -> str:
        """`media_type`, or else the type that the URL's extension names, if any."""
        _, dot, extension = re.split("[?#]", self.url)[0].lower().rpartition(".")
        return self.media_type or _TYPE_BY_EXTENSION.get(dot and extension, "")

    @property
    def base64(self) -> str:
        return binascii.b2a_base64(self.data, newline=False).decode()

    @property
    def as_url(self) -> str:
        return self.url or f"data:{self.media_type};base64,{self.base64}"

    def base64_pieces(self) -> Iterator[str]:
        for start in range(0, len(self.data), _PIECE_BYTES):
            piece = self.data[start : start + _PIECE_BYTES]
            yield binascii.b2a_base64(piece, newline=False).decode()

    def _read_data_url(self) -> None:
        from urllib.parse import unquote_to_bytes  # slow to import, so done late

        header, _, encoded = self.url[5:].partition(",")
        self.data, self.url = unquote_to_bytes(encoded), ""
        self.media_type = self.media_type or header
        if header.lower().endswith(";base64"):
            self.data = from_base64(b"".join(self.data.split()))

    def _error(self, fault: str) -> RequestError:
        kind = "an Image" if isinstance(self, Image) else "a Document"
        return RequestError(f"{kind} {fault}")


class Image(Media):
    """A picture: either `data` with its `media_type`, or a `url`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        # An address with a query may give a picture of the file that it names.
        found = self.media_type if "?" in self.url else self.known_type
        found = PDF if self.data.startswith(b"%PDF-") else found
        if found and not re.fullmatch(r"image/[\w.+-]+", found):
            raise self._error(f"cannot hold {shorten(found, 80)!r}: use a Document")


@dataclass(repr=False)
class Document(Media):
    """A PDF, a text or another file: either `data` with its `media_type`, or a `url`.

    Text is kept as UTF-8. Name any other encoding, as in "text/csv; charset=cp1252".
    """

    name: str = ""  # the model may be shown it

    def __post_init__(self) -> None:
        declared = f"{self.media_type} {str(self.url)[:200].partition(',')[0]}"
        super().__post_init__()
        if not isinstance(self.name, str):
            raise self._error("needs text as its name")
        if self.media_type.startswith("image/"):
            raise self._error(f"cannot hold {self.media_type!r}: use an Image")
        if self.is_text:
            named = re.search(r"charset=[\"']?([\w-]+)", declared, re.IGNORECASE)
            try:
                self.data = self.data.decode(named[1] if named else "utf-8").encode()
            except (LookupError, ValueError) as error:
                raise self._error(
                    f"of text cannot be decoded ({error}). Name its encoding, as in "
                    f'"{self.media_type}; charset=cp1252"'
                ) from None

    @property
    def is_text(self) -> bool:
        """Whether it holds text, which every provider can be sent."""
        return bool(self.data and _TEXT_TYPE.fullmatch(self.media_type))

    @property
    def is_on_web(self) -> bool:
        """Whether it has a URL that any server can fetch, unlike one of a bucket."""
        return self.url.lower().startswith(("https://", "http://"))

    @property
    def text(self) -> str:
        return self.data.decode("utf-8-sig")

    @property
    def marked_text(self) -> str:
        """The text, set apart from the words around it."""
        name = f' name="{self.name}"' if self.name else ""
        return f"<document{name}>\n{self.text}\n</document>"

    @property
    def extension(self) -> str:
        """The usual extension for its type, with no dot, or else empty text."""
        known = self.known_type
        return next((e for e, kind in _TYPE_BY_EXTENSION.items() if kind == known), "")

    @property
    def filename(self) -> str:
        """The name, with an extension from which a server can tell the type."""
        name, ending = self.name or "document", f".{self.extension or 'pdf'}"
        return name if name.lower().endswith(ending) else name + ending


def from_base64(text: str | bytes) -> bytes:
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError as error:
        raise RequestError(f"a file's base64 is damaged ({error})") from None


def media_in(content: Any) -> list[Media]:
    """The images and documents of a user message's or a result's content."""
    parts = content if isinstance(content, (list, tuple)) else [content]
    return [part for part in parts if isinstance(part, Media)]

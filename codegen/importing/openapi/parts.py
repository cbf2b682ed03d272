"""The values of an OpenAPI document with their places, and where references lead."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ...diagnostics import Failure
from ...load.document import MISSING, BadValue, Document, follow
from ...load.files import SUFFIXES, read_documents
from ...load.keywords import brief
from ...schema.walk import escape


@dataclass(frozen=True)
class Part:
    """A value that may be absent (None). Reading it as the wrong kind raises Failure."""

    document: Document
    pointer: str
    value: Any = field(compare=False)
    files: "Files" = field(compare=False)

    def __getitem__(self, key: str) -> "Part":
        return self._inner(escape(key), self.mapping().get(key))

    def mapping(self) -> dict[str, Any]:
        return self._expect(dict, "a mapping") or {}

    def entries(self) -> list[tuple[str, "Part"]]:
        return [(key, self[key]) for key in self.mapping()]

    def members(self) -> list["Part"]:
        values = self._expect(list, "a list") or []
        return [self._inner(str(index), value) for index, value in enumerate(values)]

    def text(self) -> str:
        """YAML reads a version or a name of digits as a number, so numbers count."""
        value = self._expect((str, int, float), "text")
        return "" if value is None else str(value).strip()

    def flag(self) -> bool:
        return bool(self._expect(bool, "true or false"))

    def target(self) -> "Part":
        """Where this mapping's `$ref` leads."""
        reference = self["$ref"].text()
        address, _, fragment = reference.partition("#")
        document = self.files.find(self, address) if address else self.document
        pointer = unquote(fragment)
        value = follow(document.data, pointer)
        if value is MISSING or not reference or pointer[:1] not in ("", "/"):
            message = f"the reference {reference!r} leads nowhere"
            remedy = "Write a JSON pointer in quotes, as in '#/components/schemas/Pet'."
            raise self.failure("dangling-ref", message, remedy)
        return Part(document, pointer, value, self.files)

    def resolved(self) -> "Part":
        """This part, or the end of the references that start at it."""
        part, seen = self, set()
        while isinstance(part.value, dict) and "$ref" in part.value:
            if part in seen:
                remedy = "Let one of them lead to a definition."
                raise self.failure("ref-cycle", "its references go round", remedy)
            seen.add(part)
            part = part.target()
        return part

    def check_values(self) -> None:
        """Raises Failure for a repeated key or the like, except in an example."""
        faults = self.document.faults_in(self.pointer)
        if faults := [f for f in faults if "/example" not in f.place.pointer]:
            raise Failure(faults)

    def failure(self, rule: str, message: str, remedy: str) -> Failure:
        fault = BadValue(rule, message, remedy)
        return Failure([fault.at(self.document.place(self.pointer))])

    def _inner(self, step: str, value: Any) -> "Part":
        return Part(self.document, f"{self.pointer}/{step}", value, self.files)

    def _expect(self, kind: type | tuple[type, ...], wanted: str) -> Any:
        if self.value is None or isinstance(self.value, kind):
            return self.value
        message = f"this must be {wanted}, not {brief(self.value)}"
        raise self.failure("bad-openapi", message, "Correct the document.")


class Files:
    """A document cannot show who wrote it, so it reads only the folder that it is given."""

    def __init__(self, root: Path | None) -> None:
        self._root = root.resolve() if root else None
        self._documents: dict[Path, Document] = {}

    def open(self, path: Path) -> Part:
        real = path.resolve()
        if real not in self._documents:
            self._documents[real] = read_documents(path)[0]
        document = self._documents[real]
        return Part(document, "", document.data, self)

    def find(self, referrer: Part, address: str) -> Document:
        relative = unquote(address)
        path = Path(os.path.normpath(referrer.document.path.parent / relative))
        if ":" in relative or relative.startswith(("/", "\\")) or "\0" in relative:
            remedy = "Nothing is fetched. Save that file, and refer to it by a relative path."
        elif not relative.lower().endswith(SUFFIXES):
            remedy = "Refer to a JSON or YAML file."
        elif path.resolve() in self._documents or (
            self._root and path.resolve().is_relative_to(self._root)
        ):
            return self.open(path).document
        else:
            remedy = "If you trust the document, name the folder of its files with --ref-root."
        message = f"the reference {address!r} leaves the document"
        raise referrer.failure("outside-ref", message, remedy)

"""The record, in a folder of specs, of which files each import wrote."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from ..diagnostics import Failure, Place

RECORD = ".codegen-imports.json"
FORMAT = 1


class Import(NamedTuple):
    address: str
    files: dict[str, str]  # digests by name
    # No reference left its tool, so one in an edited file is the user's.
    references_checked: bool = False


def read_record(folder: Path) -> dict[str, Import]:
    """By the name of the source. Raises Failure if the record cannot be read."""
    try:
        record = json.loads((folder / RECORD).read_text("utf-8-sig"))
        if record["format"] == FORMAT:
            return {
                name: Import(
                    each["address"],
                    dict(each["files"]),
                    each.get("references_checked") is True,
                )
                for name, each in record["servers"].items()
            }
    except FileNotFoundError:
        return {}
    except (AttributeError, KeyError, OSError, TypeError, ValueError):
        pass
    message = "it is damaged, or was written by a newer codegen"
    remedy = "Restore it, or delete it along with the imported specs."
    place = Place(str(folder / RECORD))
    raise Failure.of(place, "bad-record", message, remedy)


def holds_foreign_references(path: Path) -> bool:
    """Whether a reference out of this file may come from an import, and not the user."""
    path = path.resolve()
    try:
        imports = read_record(path.parent).values()
    except Failure:
        return True
    for each in imports:
        if path.name in each.files:
            text = path.read_text("utf-8-sig").encode()
            is_edited = hashlib.sha256(text).hexdigest() != each.files[path.name]
            return not (is_edited and each.references_checked)
    return False

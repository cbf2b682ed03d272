"""Which spec files an import writes and removes.

A record in the folder holds a digest of each file that each server's import wrote. Only
a file that still matches its digest is ever replaced or removed.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..diagnostics import Diagnostic, Failure, Place
from ..model.names import MODULE_NAMES, Namespace, digest, snake_name
from ..output.compare import Difference, read_written

RECORD = ".codegen-imports.json"
_FORMAT = 1


class Origin(NamedTuple):
    name: str
    address: str
    is_confirmed: bool  # the user gave the name, so the address may have changed


class Plan(NamedTuple):
    files: list[str]  # one for each of the server's tools
    steps: list[Difference]
    edited: list[str]  # since an import wrote them, and so left alone


class _Import(NamedTuple):
    address: str
    files: dict[str, str]  # digests by name


def plan_import(tools: Sequence[dict[str, Any]], origin: Origin, out: Path) -> Plan:
    """Raises Failure if a file that is needed belongs to somebody else."""
    imports = _read_record(out)
    before = imports.pop(origin.name, _Import(origin.address, {}))
    owners = {file: name for name, each in imports.items() for file in each.files}
    wanted = _spec_texts(tools)
    digests = {file: digest(text) for file, text in wanted.items()}
    # Found by looking, so that no entry of the record can lead out of the folder.
    present = os.listdir(out) if out.exists() else []
    steps, edited, faults = [], [], []
    for file in sorted(wanted.keys() | (before.files.keys() & present)):
        old, new = read_written(out / file), wanted.get(file)
        if not os.path.lexists(out / file):
            steps.append(Difference(file, "missing", new=wanted[file]))
        elif file in owners or (file not in before.files and old != new):
            faults.append(_taken(out / file, owners.get(file)))
        elif old == new:
            continue
        elif old is None or digest(old) != before.files[file]:
            edited.append(file)
            digests[file] = before.files[file]
        else:
            steps.append(
                Difference(file, "changed" if new else "leftover", old, new or "")
            )
    alters = any(step.kind != "missing" for step in steps)
    if alters and before.address != origin.address and not origin.is_confirmed:
        faults.append(_in_doubt(out, origin.name))
    if faults:
        raise Failure(faults)
    for name, other in imports.items():  # its files that were deleted are free
        kept = {
            file: value for file, value in other.files.items() if file not in wanted
        }
        imports[name] = other._replace(files=kept)
    imports[origin.name] = _Import(origin.address, dict(sorted(digests.items())))
    return Plan(sorted(wanted), steps + _record_steps(imports, out), edited)


def _spec_texts(tools: Sequence[dict[str, Any]]) -> dict[str, str]:
    """By file name, which is made as a module's is: short, lower-case ASCII, no device."""
    plain = {tool["name"]: snake_name(tool["name"], "tool") for tool in tools}
    stems = Namespace(MODULE_NAMES).claim_all(plain, lambda name: plain[name] == name)
    return {f"{stems[tool['name']]}.json": _json_text(tool) for tool in tools}


def _json_text(value: Any) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode() + "\n"


def _read_record(out: Path) -> dict[str, _Import]:
    text = read_written(out / RECORD)
    if text is None:
        return {}
    try:
        record = json.loads(text)
        if record["format"] == _FORMAT:
            return {
                name: _Import(each["address"], dict(each["files"]))
                for name, each in record["servers"].items()
            }
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    message = "it is damaged, or was written by a newer codegen"
    remedy = "Restore it, or delete it along with the imported specs."
    raise Failure([Diagnostic(Place(str(out / RECORD)), "bad-record", message, remedy)])


def _record_steps(imports: dict[str, _Import], out: Path) -> list[Difference]:
    servers = {name: imports[name]._asdict() for name in sorted(imports)}
    new = _json_text({"format": _FORMAT, "servers": servers})
    old = read_written(out / RECORD)

    if old is None:
        return [Difference(RECORD, "missing", new=new)]
    return [] if old == new else [Difference(RECORD, "changed", old, new)]


def _taken(path: Path, owner: str | None) -> Diagnostic:
    writer = "no import wrote" if owner is None else f"came from the server {owner!r}"
    message = f"the import would replace this file, which {writer}"
    remedy = "Move it away, or choose another --out."
    return Diagnostic(Place(str(path)), "foreign-file", message, remedy)


def _in_doubt(out: Path, name: str) -> Diagnostic:
    message = f"its specs from {name!r} were imported with another command or URL"
    remedy = f"If this is the same server, add --name {name!r}. If not, give it another --name."
    return Diagnostic(Place(str(out)), "other-server", message, remedy)

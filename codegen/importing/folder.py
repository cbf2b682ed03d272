"""Which spec files an import writes and removes.

A record in the folder holds a digest of each file that each source's import wrote. Only
a file that still matches its digest is ever replaced or removed.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..diagnostics import Diagnostic, Failure, Place
from ..load.document import escape_surrogates
from ..load.import_record import FORMAT, RECORD, Import, read_record
from ..model.names import MODULE_NAMES, Namespace, digest, snake_name
from ..output.compare import Difference, read_written
from .source import ChosenTools


class Origin(NamedTuple):
    name: str
    address: str
    is_confirmed: bool  # the user gave the name, so the address may have changed
    prefix: str

    @property
    def key(self) -> str:
        """Each prefix makes an import of its own."""
        return f"{self.name} ({self.prefix})" if self.prefix else self.name


class Plan(NamedTuple):
    files: list[str]  # one for each chosen tool
    steps: list[Difference]
    record: list[Difference]
    edited: list[str]  # since an import wrote them, and so left alone
    outdated: list[str]  # those of the edited whose tool has changed or gone since
    unchosen: list[str]  # from an earlier import, of tools that the source still has


def plan_import(choice: ChosenTools, origin: Origin, out: Path) -> Plan:
    """Raises Failure if a file that is needed belongs to somebody else."""
    imports = read_record(out)
    before = imports.pop(origin.key, Import(origin.address, {}))
    owners = {file: name for name, each in imports.items() for file in each.files}
    file_of = _file_names([*choice.specs, *choice.left_out])
    wanted = {file_of[name]: _json_text(spec) for name, spec in choice.specs.items()}
    # Found by looking, so that no entry of the record can lead out of the folder.
    earlier = before.files.keys() & (os.listdir(out) if out.exists() else [])
    unchosen = sorted(earlier & {file_of[name] for name in choice.left_out})
    steps, edited, faults = [], [], []
    for file in sorted(wanted.keys() | earlier.difference(unchosen)):
        old, new = read_written(out / file), wanted.get(file)
        if not os.path.lexists(out / file):
            steps.append(Difference(file, "missing", new=wanted[file]))
        elif file in owners or (file not in before.files and old != new):
            faults.append(_taken(out / file, owners.get(file)))
        elif old == new:
            continue
        elif old is None or digest(old) != before.files[file]:
            edited.append(file)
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
    digests = {file: digest(text) for file, text in wanted.items()}
    outdated = [file for file in edited if digests.get(file) != before.files[file]]
    untouched = {file: before.files[file] for file in (*edited, *unchosen)}
    imports[origin.key] = Import(
        origin.address,
        dict(sorted((digests | untouched).items())),
        references_checked=before.references_checked or not untouched,
    )
    record = _record_steps(imports, out)
    return Plan(sorted(wanted), steps, record, edited, outdated, unchosen)


def _file_names(tools: Iterable[str]) -> dict[str, str]:
    """Each is made as a module's name is: short, lower-case ASCII, no device."""
    plain = {tool: snake_name(tool, "tool") for tool in tools}
    stems = Namespace(MODULE_NAMES).claim_all(plain, lambda name: plain[name] == name)
    return {tool: f"{stem}.json" for tool, stem in stems.items()}


def _json_text(value: Any) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return escape_surrogates(text) + "\n"


def _record_steps(imports: dict[str, Import], out: Path) -> list[Difference]:
    servers = {name: imports[name]._asdict() for name in sorted(imports)}
    new = _json_text({"format": FORMAT, "servers": servers})
    old = read_written(out / RECORD)

    if old is None:
        return [Difference(RECORD, "missing", new=new)]
    return [] if old == new else [Difference(RECORD, "changed", old, new)]


def _taken(path: Path, owner: str | None) -> Diagnostic:
    writer = "no import wrote" if owner is None else f"came from {owner!r}"
    message = f"the import would replace this file, which {writer}"
    remedy = "Move it away, or choose another --out or a --prefix."
    return Diagnostic(Place(str(path)), "foreign-file", message, remedy)


def _in_doubt(out: Path, name: str) -> Diagnostic:
    message = f"its specs from {name!r} were imported with another command, URL or file"
    remedy = f"If this is the same source, add --name {name!r}. If not, give it another --name."
    return Diagnostic(Place(str(out)), "other-server", message, remedy)

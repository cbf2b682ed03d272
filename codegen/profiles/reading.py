"""Find, merge and check the providers' profiles."""

import contextlib
import dataclasses
import json
import keyword
import re
import tomllib
import types
import typing
from collections import Counter
from collections.abc import Iterator
from dataclasses import MISSING
from pathlib import Path
from typing import Any, Literal

from ..diagnostics import Diagnostic, Failure, Place
from ..load.typos import suggest
from ..resources import TEMPLATES
from ..settings import Settings
from .profile import Errors, Profile, provider_names

_TYPE_WORDS = {
    str: "text",
    int: "an integer",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}
# The orders of turns that a filler turn can keep apart.
_FILLABLE_ORDERS = {
    ("start", "assistant"),
    ("start", "end"),
    ("assistant", "assistant"),
    ("assistant", "end"),
    ("results", "user"),
    ("user", "user"),
}


def load_profiles(settings: Settings) -> list[Profile]:
    """The chosen providers. Raises Failure."""
    built_in = _profile_files(TEMPLATES)
    own = _profile_files(settings.templates) if settings.templates else {}
    known = sorted({*built_in, *own})
    if not {*settings.providers, *settings.strict} <= set(known):
        names = provider_names(_readable_profiles(own, built_in))
        meant = {name: names[name].provider for name in names.keys() - known}
        settings = dataclasses.replace(
            settings,
            providers=tuple(meant.get(name, name) for name in settings.providers),
            strict=tuple(meant.get(name, name) for name in settings.strict),
        )
    faults = [
        Diagnostic(
            Place(option),
            "unknown-provider",
            f"there is no provider {name!r}",
            f"Use one of {', '.join(known)}.",
        )
        for option, names in (
            ("--provider", settings.providers),
            ("--strict", settings.strict),
        )
        for name in names
        if name not in known
    ]
    profiles = []
    for name in known:
        if settings.providers and name not in settings.providers:
            continue
        try:
            profile = _read_profile(name, own, built_in)
        except Failure as failure:
            faults += failure.diagnostics
            continue
        if name in settings.strict and not profile.strict:
            message = f"{name} has no strict mode"
            faults.append(
                Diagnostic(
                    Place("--strict"), "no-strict-mode", message, "Leave it out."
                )
            )
        elif name in settings.strict and profile.strict:
            turned_on = dataclasses.replace(profile.strict, use="always")
            profile = dataclasses.replace(profile, strict=turned_on)
        profiles.append(profile)
    if faults:
        raise Failure(faults)
    return profiles


def _readable_profiles(
    own: dict[str, Path], built_in: dict[str, Path]
) -> Iterator[Profile]:
    for name in sorted({*built_in, *own}):
        with contextlib.suppress(Failure):  # reported if it is chosen
            yield _read_profile(name, own, built_in)


def _profile_files(folder: Path) -> dict[str, Path]:
    found = [*sorted(folder.glob("*.toml")), *sorted(folder.glob("providers/*.toml"))]
    return {path.stem: path for path in found if path.stem != "pyproject"}


def _read_profile(
    name: str, own: dict[str, Path], built_in: dict[str, Path]
) -> Profile:
    path = own.get(name) or built_in[name]
    reader = _Reader(path)
    table = _merged_table(path, {**built_in, **own}, built_in, ())
    if not re.fullmatch("[a-z][a-z0-9_]*", name) or keyword.iskeyword(name):
        reader.refuse(
            "",
            f"{name!r} cannot name a module",
            "Name the file in lower case, with underscores.",
        )
    if "name" in table:
        reader.refuse("/name", "is no field: the file's name is the provider's")
    profile: Profile = reader.convert({**table, "name": name}, Profile, "")
    if not reader.faults:
        for pointer, message in _faults_in(profile):
            reader.refuse(pointer, message)
        profile = _with_borrowed_codes(profile, reader, {**own, **built_in})
    if reader.faults:
        raise Failure(reader.faults)
    return profile


def _with_borrowed_codes(
    profile: Profile, reader: "_Reader", files: dict[str, Path]
) -> Profile:
    """Add the overflow codes that the profiles in `overflow_codes_from` list."""
    codes = profile.errors.overflow_codes
    for name in profile.errors.overflow_codes_from:
        if name not in files:
            remedy = suggest(name, files, f"Use one of {', '.join(files)}.")
            message = f"has {name!r}, which is no profile"
            reader.refuse("/errors/overflow_codes_from", message, remedy)
            continue
        table = _merged_table(files[name], files, files, ()).get("errors", {})
        other = _Reader(files[name])
        if theirs := other.convert(table, Errors, "/errors"):
            codes += theirs.overflow_codes
        reader.faults += other.faults
    errors = dataclasses.replace(profile.errors, overflow_codes=codes)
    return dataclasses.replace(profile, errors=errors)


def _merged_table(
    path: Path,
    files: dict[str, Path],
    built_in: dict[str, Path],
    children: tuple[Path, ...],
) -> dict[str, Any]:
    """Each top-level key replaces that of the profile it extends."""

    def failure(message: str) -> Failure:
        return Failure.of(Place(str(path)), "bad-profile", message)

    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise failure(f"cannot be read as TOML: {error}") from None
    if "extends" not in table:
        return table
    name = str(table.pop("extends"))
    parent = (built_in if name == path.stem else files).get(name)
    if parent is None or parent in (path, *children):
        raise failure(f"extends {name!r}, which is no other profile or leads back here")
    inherited = _merged_table(parent, files, built_in, (*children, path))
    if name != path.stem:
        inherited.pop("aliases", None)
        inherited.pop("presets", None)
    return {**inherited, **table}


def _faults_in(profile: Profile) -> Iterator[tuple[str, str]]:
    try:
        json.loads(profile.declaration)
    except ValueError as error:
        yield "/declaration", f"is not JSON: {error}"
    slots = ['"$name"', '"$schema"']
    if profile.strict:
        slots.append('"$strict')
    for slot in slots:
        if slot not in profile.declaration:
            yield "/declaration", f"has no place for {slot}"
    # The names and ids that we make up must be legal.
    samples = {"/transcript/call_ids": (profile.transcript.call_ids, "aZ09bY18c")}
    for key in ("tool_names", "property_names"):
        if rule := getattr(profile, key):
            pattern = f"[{rule.first or rule.characters}][{rule.characters}]{{0,{rule.max_length - 1}}}"
            samples[f"/{key}"] = pattern, "xaZ_09bY18"
    for key in ("schema", "strict"):
        if (mode := getattr(profile, key)) and (allowed := mode.literal_characters):
            samples[f"/{key}/literal_characters"] = f"[{allowed}]+", "xaZ_09bY18"
    for pointer, (pattern, sample) in samples.items():
        try:
            if not re.fullmatch(pattern, sample):
                yield pointer, f"must allow {sample!r}, as rewritten ones look like that"
        except (re.error, OverflowError) as error:
            yield pointer, f"is no regular expression: {error}"
    try:
        for _, form in profile.transcript.family_ids:
            re.compile(form)
    except (ValueError, re.error, OverflowError):
        yield "/transcript/family_ids", "must hold pairs of a word and a regular expression"
    if not _FILLABLE_ORDERS.issuperset(profile.transcript.refused_orders):
        pairs = json.dumps(sorted(_FILLABLE_ORDERS))
        yield "/transcript/refused_orders", f"must hold only pairs among {pairs}"
    yield from _faults_in_endpoints(profile)
    words = Counter(word for each in vars(profile.outcomes).values() for word in each)
    for word in (word for word, count in words.items() if count > 1):
        yield "/outcomes", f"has {word!r} twice"


def _faults_in_endpoints(profile: Profile) -> Iterator[tuple[str, str]]:
    folder = TEMPLATES / "runtime" / "client" / "clouds"
    clouds = sorted(path.stem for path in folder.glob("[!_]*.py"))
    endpoints = {f"/presets/{name}": each for name, each in profile.presets.items()}
    for pointer, endpoint in {"/endpoint": profile.endpoint, **endpoints}.items():
        if endpoint.cloud not in ("", *clouds):
            yield f"{pointer}/cloud", f"must be one of {', '.join(clouds)}"
        if endpoint.project_path and not (
            endpoint.project_variables and endpoint.region_variables
        ):
            needed = "project_variables and region_variables"
            yield f"{pointer}/project_path", f"needs {needed}"
        patterns = [("own_hosts", endpoint.own_hosts)]
        patterns += [("regional_urls", each) for each in endpoint.regional_urls or ()]
        for key, pattern in patterns:
            try:
                re.compile(pattern)
            except (re.error, OverflowError) as error:
                yield f"{pointer}/{key}", f"is no regular expression: {error}"


class _Reader:
    """Builds the profile's classes from TOML values, by their annotations."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.faults: list[Diagnostic] = []

    def refuse(self, pointer: str, message: str, remedy: str = "") -> None:
        key = re.escape(pointer.rpartition("/")[2])
        lines = self.path.read_text(encoding="utf-8-sig").splitlines()
        found = (
            n
            for n, line in enumerate(lines, 1)
            if key and re.search(rf"\b{key}\s*[=\]]", line)
        )
        place = Place(str(self.path), next(found, 0), pointer)
        self.faults.append(Diagnostic(place, "bad-profile", message, remedy))

    def convert(self, value: Any, kind: Any, pointer: str) -> Any:
        origin, parts = typing.get_origin(kind), typing.get_args(kind)
        if origin in (types.UnionType, typing.Union):  # with None, which TOML lacks
            return self.convert(value, parts[0], pointer)
        if origin is Literal:
            if value not in parts:
                self.refuse(pointer, f"must be one of {', '.join(parts)}")
            return value
        is_table = origin is dict or dataclasses.is_dataclass(kind)
        expected = dict if is_table else list if origin is tuple else kind
        if kind is not Any and type(value) is not expected:
            self.refuse(pointer, f"must be {_TYPE_WORDS[expected]}")
            return None
        if origin is tuple:
            return tuple(self.convert(item, parts[0], pointer) for item in value)
        if origin is dict:
            return {
                k: self.convert(v, parts[1], f"{pointer}/{k}") for k, v in value.items()
            }
        return self.instance(value, kind, pointer) if is_table else value

    def instance(self, table: dict[str, Any], kind: Any, pointer: str) -> Any:
        fields = {field.name: field for field in dataclasses.fields(kind)}
        for key in sorted(table.keys() - fields.keys()):
            remedy = suggest(key, fields, f"The fields are {', '.join(fields)}.")
            self.refuse(f"{pointer}/{key}", "is no field of a profile", remedy)
        values = {}
        for name, field in fields.items():
            if name in table:
                values[name] = self.convert(
                    table[name], field.type, f"{pointer}/{name}"
                )
            elif field.default is MISSING and field.default_factory is MISSING:
                self.refuse(pointer, f"needs {name}")
        return None if self.faults else kind(**values)

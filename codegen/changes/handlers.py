"""What changes for code that imports the generated classes and reads their attributes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..load.document import follow
from ..load.keywords import brief, brief_items
from ..model.plan import Home
from ..model.shapes import NO_DEFAULT, NOTHING, Field
from ..schema.budget import budget_for
from ..schema.kinds import identity
from ..schema.walk import children, closure, escape, target
from .classes import Package, Possible, Use
from .rules import Finding

_FOR_READERS = ("field-now-optional", "enum-value-added", "default-changed")


def handler_changes(
    tool: str, before: Package, after: Package, is_written: bool = False
) -> list[Finding]:
    """With `is_written`, for code that makes the instances and does not read them."""
    comparison = _Comparison(tool, before, after, is_written)
    with budget_for(before.specs[tool].schema, after.specs[tool].schema):
        found = comparison.classes(before.home(tool), after.home(tool), "")
        return [f for f in found if not (is_written and f.rule in _FOR_READERS)]


class _Comparison:
    def __init__(
        self, tool: str, before: Package, after: Package, is_written: bool
    ) -> None:
        self.is_written = is_written
        self.before, self.after = before, after
        self.modules = before.home(tool).module, after.home(tool).module
        self.schema = after.specs[tool].schema
        self.seen: set[object] = set()
        self.steps: dict[str, dict[str, str]] = {}

    def is_same_name(self, old: Home, new: Home) -> bool:
        """A class that becomes shared can still be imported from its tool's module."""
        stayed = (
            old.module == new.module or old.module == self.modules[0] == self.modules[1]
        )
        return stayed and old.name == new.name

    def classes(self, old: Home, new: Home, pointer: str) -> Iterator[Finding]:
        if (old, new) in self.seen:
            return
        self.seen.add((old, new))
        if not self.is_same_name(old, new):
            message = f"tools.{'.'.join(old)} is now tools.{'.'.join(new)}"
            yield Finding(pointer, "class-renamed", message)
        old_base, new_base = self.before.base(old), self.after.base(new)
        if old_base and new_base:
            yield from self.classes(old_base, new_base, pointer)
            return
        if old_base:
            message = f"{new.name} is no longer a tools.{'.'.join(old_base)}"
            yield Finding(pointer, "class-renamed", message)
        old, new = old_base or old, new_base or new
        was, now = self.before.record(old), self.after.record(new)
        old_fields = {field.key: field for field in was.fields}
        yield from self.membership(old, new, pointer)
        for field in now.fields:
            if field.key in old_fields:
                at = self.below(pointer, f"/properties/{escape(field.key)}")
                yield from self.field(old, new, old_fields[field.key], field, at)
        others = f"{old.name}.additional_properties"
        at = self.below(pointer, "/additionalProperties")
        if was.others != NOTHING and now.others == NOTHING:
            yield Finding(at, "field-removed", f"{others} is gone")
        elif was.others != NOTHING:
            uses = Use(was.others, old.module), Use(now.others, new.module)
            yield from self.types(*uses, at, others, "has another type")

    def membership(self, old: Home, new: Home, pointer: str) -> Iterator[Finding]:
        was, now = self.before.attributes(old), self.after.attributes(new)
        gone = [was[key] for key in was if key not in now]
        added = {
            self.below(pointer, f"/properties/{escape(key)}"): now[key]
            for key in now
            if key not in was
        }
        for name, written in gone:
            candidates = added.items() if len(gone) == 1 else ()
            heirs = [at for at, (_, other) in candidates if other == written]
            if len(heirs) == 1:
                heir, _ = added.pop(heirs[0])
                message = (
                    f"{old.name}.{name} is gone, and {heir} of the same type is new"
                )
                yield Finding(heirs[0], "field-renamed", message)
            else:
                yield Finding(pointer, "field-removed", f"{old.name}.{name} is gone")
        for at, (name, _) in added.items():
            yield Finding(at, "field-added", f"{new.name}.{name} is new")

    def field(
        self, old: Home, new: Home, was: Field, now: Field, pointer: str
    ) -> Iterator[Finding]:
        old_name, old_type = self.before.attributes(old)[was.key]
        name, new_type = self.after.attributes(new)[now.key]
        label = f"{old.name}.{old_name}"
        if name != old_name:
            yield Finding(pointer, "attribute-renamed", f"{label} is now named {name}")
        is_optional = not (was.is_required or now.is_required)
        if was.is_required and not now.is_required and now.default is NO_DEFAULT:
            yield Finding(pointer, "field-now-optional", f"{label} may now be absent")
        elif is_optional and _default(was) != _default(now):
            shown = [
                "none" if f.default is NO_DEFAULT else brief(f.default)
                for f in (was, now)
            ]
            message = f"the default of {label} was {shown[0]}, and is now {shown[1]}"
            yield Finding(pointer, "default-changed", message)
        retyped = f"was {old_type}, and is now {new_type}"
        if old_type == new_type:
            retyped = f"is still called {new_type}, but that is another type now"
        uses = Use(was.shape, old.module), Use(now.shape, new.module)
        yield from self.types(*uses, pointer, label, retyped)

    def types(
        self, old: Use, new: Use, pointer: str, label: str, retyped: str
    ) -> Iterator[Finding]:
        # An alias can hold itself, as a list's item.
        if (id(old.shape), id(new.shape)) in self.seen:
            return
        was, now = self.before.possible(old), self.after.possible(new)
        if was.aliases:
            self.seen.add((id(old.shape), id(new.shape)))
        if self.is_written:
            is_retyped = not _takes_all(now, was)
        else:
            is_retyped = was.outline() != now.outline() or not now.plain <= was.plain
        if is_retyped:
            yield Finding(pointer, "field-retyped", f"{label} {retyped}")
        elif added := _added_literals(was, now):
            news = f"can now be {brief_items(added)}"
            yield Finding(
                pointer, "enum-value-added", f"{label} {news}", "", f"it {news}"
            )
        namesakes = defaultdict(list)
        for alias in now.aliases:
            namesakes[alias.name].append(alias)
        for alias in was.aliases:
            if not any(
                self.is_same_name(alias, each) for each in namesakes[alias.name]
            ):
                message = f"the type of {label} is no longer tools.{'.'.join(alias)}"
                yield Finding(pointer, "class-renamed", message)
        for pair in _paired(was.classes, now.classes):
            yield from self.classes(*pair, pointer)
        containers = (sorted(p.containers, key=lambda c: c[0]) for p in (was, now))
        for (_, old_parts), (_, parts) in zip(*containers, strict=False):
            for step in sorted(old_parts.keys() & parts.keys()):
                at = self.below(pointer, step)
                yield from self.types(old_parts[step], parts[step], at, label, retyped)

    def below(self, pointer: str, step: str) -> str:
        """Where a step leads, through any references and combinations on the way."""
        if pointer not in self.steps:
            self.steps[pointer] = self.steps_from(pointer)
        return self.steps[pointer].get(step, pointer) + step

    def steps_from(self, pointer: str) -> dict[str, str]:
        """Each step to a subschema, with the nearest schema that has it."""
        found: dict[str, str] = {}
        for start in closure([pointer], self.combined_at):
            if isinstance(node := follow(self.schema, start), dict):
                for step, _ in children(node):
                    found.setdefault(step, start)
        return found

    def combined_at(self, pointer: str) -> list[str]:
        """The pointers to the schemas that one refers to or combines."""
        node = follow(self.schema, pointer)
        if not isinstance(node, dict):
            return []
        inner = [f"/$defs/{target(node)}"] if "$ref" in node else []
        for keyword in ("allOf", "anyOf", "oneOf"):
            count = len(node.get(keyword, ()))
            inner += [f"{pointer}/{keyword}/{n}" for n in range(count)]
        return inner


def _default(field: Field) -> object:
    return NO_DEFAULT if field.default is NO_DEFAULT else identity(field.default)


def _takes_all(now: Possible, was: Possible) -> bool:
    """Whether the types that code could give are still allowed, whatever their values."""
    if len(was.classes) > len(now.classes):
        return False
    scalars = now.plain | now.literals.keys()
    scalars |= {"int"} if "float" in scalars else set()
    containers = [(name, list(parts)) for name, parts in now.containers]
    return "Any" in now.plain or (
        was.plain | was.literals.keys() <= scalars
        and all((name, list(parts)) in containers for name, parts in was.containers)
    )


def _added_literals(was: Possible, now: Possible) -> list[Any]:
    known = {(base, value) for base, values in was.literals.items() for value in values}
    return [
        value
        for base, values in now.literals.items()
        for value in values
        if base not in was.plain and (base, value) not in known
    ]


def _paired(old: list[Home], new: list[Home]) -> Iterator[tuple[Home, Home]]:
    """By name, and the rest in order if there are as many on each side."""
    by_name = {home.name: home for home in new}
    unmatched = []
    for home in old:
        if home.name in by_name:
            yield home, by_name.pop(home.name)
        else:
            unmatched.append(home)
    if len(unmatched) == len(by_name):
        yield from zip(unmatched, by_name.values(), strict=True)

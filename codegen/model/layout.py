"""Decide the modules under `tools/`: one a tool, one a definition that tools share."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..schema.walk import Schema, closure, is_leaf, references, without
from ..spec import ToolSpec
from .names import MODULE_NAMES, TYPE_NAMES, Namespace, class_name, digest, snake_name


class Home(NamedTuple):
    module: str
    name: str


@dataclass(frozen=True)
class ModulePlan:
    """All that one module's text depends on."""

    module: str
    source: str
    definitions: dict[str, Schema]
    homes: dict[str, Home]  # of the shared ones among `definitions`
    tool_name: str | None = None
    class_name: str = ""
    description: str = ""
    root: dict[str, Any] | None = None
    strict: bool | None = None
    is_answer: bool = False
    wraps_value: bool = False


class _Definition(NamedTuple):
    name: str
    needs: dict[str, None]  # a set that keeps its order
    spec: ToolSpec


def plan_modules(specs: Sequence[ToolSpec]) -> list[ModulePlan]:
    found: dict[str, _Definition] = {}
    texts = {spec.name: _digests(spec) for spec in specs}
    copies = Counter(text for own in texts.values() for text in own.values())
    identities = {
        spec.name: _identify(spec, texts[spec.name], copies, found) for spec in specs
    }
    uses = Counter(key for keys in identities.values() for key in keys.values())
    shared = {key: each for key, each in found.items() if uses[key] > 1}

    modules, classes = Namespace(MODULE_NAMES), Namespace(TYPE_NAMES)
    tools = _name(modules, classes, {spec.name: spec.name for spec in specs}, "tool")
    homes = _name(modules, classes, {k: d.name for k, d in shared.items()}, "shared")
    groups: dict[str, list[str]] = defaultdict(list)
    for key, definition in shared.items():
        keys = identities[definition.spec.name]
        # Definitions that need each other share a module, so imports have no cycle.
        cycle = [
            keys[n]
            for n in definition.needs
            if n in keys and definition.name in found[keys[n]].needs
        ]
        groups[min(homes[member].module for member in [key, *cycle])].append(key)
    for module, members in groups.items():
        homes.update({key: Home(module, homes[key].name) for key in members})

    def homes_in(spec: ToolSpec, names: Sequence[str]) -> dict[str, Home]:
        keys = identities[spec.name]
        return {name: homes[keys[name]] for name in names if keys.get(name) in homes}

    plans = []
    for spec in specs:
        definitions = spec.schema.get("$defs", {})
        module, name = tools[spec.name]
        plans.append(
            ModulePlan(
                module,
                spec.source,
                definitions,
                homes_in(spec, list(definitions)),
                spec.name,
                name,
                spec.description,
                without(spec.schema, "$defs"),
                spec.strict,
                spec.is_answer,
                spec.wraps_value,
            )
        )
    for module, members in sorted(groups.items()):
        name, needs, spec = shared[members[0]]
        definitions = {n: spec.schema["$defs"][n] for n in sorted({name, *needs})}
        plans.append(
            ModulePlan(module, "", definitions, homes_in(spec, list(definitions)))
        )
    return plans


def _digests(spec: ToolSpec) -> dict[str, str]:
    definitions = spec.schema.get("$defs", {})
    return {name: digest(json.dumps([name, s])) for name, s in definitions.items()}


def _identify(
    spec: ToolSpec,
    texts: dict[str, str],
    copies: Counter[str],
    found: dict[str, _Definition],
) -> dict[str, str]:
    """A key for each definition that other tools may share with this one.

    The key is the same wherever a definition has the same name and meaning.
    """
    definitions = spec.schema.get("$defs", {})
    direct = {name: references(schema) for name, schema in definitions.items()}
    keys = {}
    for name, schema in definitions.items():
        if copies[texts[name]] > 1 and not is_leaf(schema):
            needs = closure(direct[name], direct.__getitem__)
            keys[name] = digest("".join(texts[n] for n in [name, *needs]))
            if keys[name] not in found:
                found[keys[name]] = _Definition(name, dict.fromkeys(needs), spec)
    return keys


def _name(
    modules: Namespace, classes: Namespace, texts: dict[str, str], fallback: str
) -> dict[str, Home]:
    snake = {key: snake_name(text, fallback) for key, text in texts.items()}
    camel = {key: class_name(text, fallback.title()) for key, text in texts.items()}

    def is_natural(key: str) -> bool:
        return snake[key] == key

    module_names = modules.claim_all(snake, is_natural)
    # Both become attributes of the `tools` package.
    classes.taken.update(module_names.values())
    class_names = classes.claim_all(camel, is_natural)
    return {key: Home(module_names[key], class_names[key]) for key in texts}

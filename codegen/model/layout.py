"""Decide the modules under `tools/`: one a tool, a result, or a shared definition."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..diagnostics import TooComplex
from ..schema.walk import Schema, closure, is_leaf, references, without
from ..spec import ToolSpec
from .builder import definition_names
from .names import MODULE_NAMES, TYPE_NAMES, Namespace, class_name, digest, snake_name
from .plan import Home, ModulePlan


class _Owner(NamedTuple):
    """A schema, and a key for each of its definitions that another may have too."""

    spec: ToolSpec
    keys: dict[str, str]


class _Definition(NamedTuple):
    name: str
    needs: dict[str, None]  # a set that keeps its order
    owner: _Owner  # the first that has it


def plan_modules(specs: Sequence[ToolSpec]) -> list[ModulePlan]:
    """Results are placed last, so that none can rename or move a class of arguments."""
    layout = _Layout()
    owners = layout.identify([*specs, *(s.result for s in specs if s.result)])
    tools, results = owners[: len(specs)], owners[len(specs) :]

    homes = layout.claim({spec.name: spec.name for spec in specs}, "tool")
    shared = layout.share(tools)
    plans = {each.spec.name: layout.plan(each, homes[each.spec.name]) for each in tools}

    wanted = {spec.name: f"{homes[spec.name].name}Result" for spec, _ in results}
    result_homes = layout.claim(wanted, "result")
    needed = {key for each in results for key in each.keys.values()}
    for each in tools:
        layout.export_for_results(each, plans[each.spec.name], needed)
    shared += layout.share(results)
    result_plans = [
        layout.plan(each, result_homes[each.spec.name], homes[each.spec.name])
        for each in results
    ]
    return [*plans.values(), *result_plans, *shared]


class _Layout:
    def __init__(self) -> None:
        self.modules, self.classes = Namespace(MODULE_NAMES), Namespace(TYPE_NAMES)
        # Both are by key, which is the same wherever name and meaning are.
        self.found: dict[str, _Definition] = {}
        self.homes: dict[str, Home] = {}

    def identify(self, specs: Sequence[ToolSpec]) -> list[_Owner]:
        texts = [dict(_digests(spec)) for spec in specs]
        copies = Counter(text for own in texts for text in own.values())
        owners = [_Owner(spec, {}) for spec in specs]
        for owner, own in zip(owners, texts, strict=True):
            definitions = _definitions(owner.spec)
            direct = {name: references(each) for name, each in definitions.items()}
            for name, schema in definitions.items():
                if copies[own[name]] > 1 and not is_leaf(schema):
                    needs = closure(direct[name], direct.__getitem__)
                    key = digest("".join(own[n] for n in [name, *needs]))
                    owner.keys[name] = key
                    if key not in self.found:
                        self.found[key] = _Definition(name, dict.fromkeys(needs), owner)
        return owners

    def claim(self, texts: Mapping[str, str], fallback: str) -> dict[str, Home]:
        snake = {key: snake_name(text, fallback) for key, text in texts.items()}
        camel = {key: class_name(text, fallback.title()) for key, text in texts.items()}

        def is_natural(key: str) -> bool:
            return snake[key] == key

        module_names = self.modules.claim_all(snake, is_natural)
        # Both become attributes of the `tools` package.
        self.classes.taken.update(module_names.values())
        class_names = self.classes.claim_all(camel, is_natural)
        return {key: Home(module_names[key], class_names[key]) for key in texts}

    def share(self, owners: Sequence[_Owner]) -> list[ModulePlan]:
        """Modules for the definitions that several owners have, and no module has yet."""
        uses = Counter(key for owner in owners for key in owner.keys.values())
        shared = {
            key: each
            for key, each in self.found.items()
            if uses[key] > 1 and key not in self.homes
        }
        homes = self.claim({key: each.name for key, each in shared.items()}, "shared")
        groups: dict[str, list[str]] = defaultdict(list)
        for key, (name, needs, owner) in shared.items():
            # Definitions that need each other share a module, so imports have no cycle.
            needed = (owner.keys.get(each, "") for each in needs)
            cycle = [k for k in needed if k in shared and name in shared[k].needs]
            groups[min(homes[member].module for member in [key, *cycle])].append(key)
        for module, members in groups.items():
            self.homes.update({key: Home(module, homes[key].name) for key in members})
        plans = []
        for module, members in sorted(groups.items()):
            name, needs, owner = shared[members[0]]
            every = _definitions(owner.spec)
            own = {each: every[each] for each in sorted({name, *needs})}
            plans.append(ModulePlan(module, "", own, self.homes_of(owner, own)))
        return plans

    def export_for_results(
        self, tool: _Owner, plan: ModulePlan, needed: set[str]
    ) -> None:
        """Let results import the `needed` definitions that one tool's module has."""
        keys = {
            definition: key
            for definition, key in tool.keys.items()
            if key in needed and key not in self.homes
        }
        try:
            names = definition_names(plan) if keys else {}
        except (TooComplex, RecursionError):  # which building that module reports
            return
        for definition, key in keys.items():
            if (name := names.get(definition)) and name not in self.classes.taken:
                self.homes[key] = Home(plan.module, self.classes.claim(name))

    def homes_of(self, owner: _Owner, names: Mapping[str, Schema]) -> dict[str, Home]:
        keys = {name: owner.keys.get(name, "") for name in names}
        return {name: self.homes[k] for name, k in keys.items() if k in self.homes}

    def plan(
        self, owner: _Owner, home: Home, tool_class: Home | None = None
    ) -> ModulePlan:
        """With `tool_class`, the owner is that tool's result."""
        spec = owner.spec
        return ModulePlan(
            module=home.module,
            source=spec.source,
            definitions=_definitions(spec),
            homes=self.homes_of(owner, _definitions(spec)),
            tool_name=None if tool_class else spec.name,
            class_name=home.name,
            description=spec.description,
            root=without(spec.schema, "$defs"),
            strict=spec.strict,
            is_answer=spec.is_answer,
            wraps_value=spec.wraps_value,
            annotations=spec.annotations,
            http=spec.http,
            examples=spec.examples,
            result_of=spec.name if tool_class else None,
            tool_class=tool_class,
        )


def _definitions(spec: ToolSpec) -> dict[str, Schema]:
    definitions: dict[str, Schema] = spec.schema.get("$defs", {})
    return definitions


def _digests(spec: ToolSpec) -> Iterator[tuple[str, str]]:
    for name, schema in _definitions(spec).items():
        yield name, digest(json.dumps([name, schema]))

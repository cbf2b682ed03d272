"""The units of a build. Each depends only on its own fields, so it can be cached."""

import functools
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypedDict, final

from .diagnostics import TooComplex
from .lower import Lowered, declare, lower_tool
from .model.layout import Home, ModulePlan
from .model.names import digest
from .profiles import Dialect, Profile
from .render.provider_module import declaration_entry, view_provider
from .render.tool_module import view_module

if TYPE_CHECKING:
    from .render.environment import Templates


@final
class Text(TypedDict):
    text: str


@final
class SharedModule(TypedDict):
    text: str
    needs_validator: bool


@final
class ToolModule(TypedDict):
    text: str
    needs_validator: bool
    entries: list[str]  # of DECLARATIONS, one a provider
    statuses: dict[str, int]


@final
class Refusal(TypedDict):
    is_too_complex: bool


# JSON, so that it can be stored as it is.
Product: TypeAlias = Text | SharedModule | ToolModule | Refusal


@dataclass(frozen=True)
class Context:
    """What all the jobs of a build share."""

    profiles: tuple[Profile, ...]
    templates: Path | None

    @functools.cached_property
    def renderer(self) -> "Templates":
        from .render.environment import Templates

        return Templates(self.templates)


@dataclass(frozen=True)
class ModuleJob:
    """A module under `tools/`, and for a tool, its declaration for each provider."""

    plan: ModulePlan
    wire_names: tuple[str, ...]

    def key(self) -> str:
        return digest(json.dumps([vars(self.plan), self.wire_names]))

    def run(self, context: Context) -> Product:
        try:
            module = view_module(self.plan)
            entries, statuses = self._declarations(context.profiles)
        except (TooComplex, RecursionError):
            return {"is_too_complex": True}
        text = context.renderer.render_package("tool", module=module)
        shared = SharedModule(text=text, needs_validator=module.needs_validator)
        if self.plan.tool_name is None:
            return shared
        return ToolModule(**shared, entries=entries, statuses=statuses)

    def _declarations(
        self, profiles: tuple[Profile, ...]
    ) -> tuple[list[str], Counter[str]]:
        plan = self.plan
        if plan.root is None or plan.tool_name is None:
            return [], Counter()
        schema = {**plan.root, "$defs": plan.definitions}
        by_dialect: dict[Dialect, Lowered] = {}
        entries = []
        statuses: Counter[str] = Counter()
        for profile, name in zip(profiles, self.wire_names, strict=True):
            dialect = profile.dialect
            lowered = by_dialect.get(dialect) or lower_tool(
                plan.description, schema, dialect
            )
            by_dialect[dialect] = lowered
            entries.append(
                declaration_entry(plan.tool_name, declare(name, lowered, profile))
            )
            statuses.update(each.status for each in set(lowered.report.constraints))
        return entries, statuses


@dataclass(frozen=True)
class ProviderJob:
    profile: Profile

    def key(self) -> str:
        return self.profile.name

    def run(self, context: Context) -> Product:
        name = f"providers/{self.profile.name}.py.jinja"
        view = {"provider": view_provider(self.profile)}
        return {"text": context.renderer.render(name, True, view)}


@dataclass(frozen=True)
class IndexJob:
    """`tools/__init__.py`."""

    tools: dict[str, Home]
    shared: list[Home]

    @classmethod
    def of(cls, plans: Sequence[ModulePlan]) -> "IndexJob":
        tools = {
            p.tool_name: Home(p.module, p.class_name) for p in plans if p.tool_name
        }
        return cls(tools, sorted({home for p in plans for home in p.homes.values()}))

    def key(self) -> str:
        return digest(json.dumps(vars(self)))

    def run(self, context: Context) -> Product:
        return {"text": context.renderer.render_package("tools", **vars(self))}


Job: TypeAlias = ModuleJob | ProviderJob | IndexJob

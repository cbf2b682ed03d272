"""The units of a build. Each depends only on its own fields, so it can be cached."""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from . import __version__
from .diagnostics import TooComplex
from .lower import Lowered, declare, lower_tool, with_answer, with_examples
from .model.names import digest
from .model.plan import Home, ModulePlan
from .profiles import Dialect, Profile
from .render.provider_module import declaration_entry, view_provider
from .render.scope import OWN_RUNTIME
from .render.tool_module import view_module

if TYPE_CHECKING:
    from .render.environment import Templates


@dataclass(frozen=True)
class Product:
    """One module. Every field is JSON, so that the cache can store it as it is."""

    path: str
    text: str
    libraries: list[str] = field(default_factory=list)  # that it needs at run time
    # A tool's entry in each provider's DECLARATIONS, by the provider's name.
    entries: dict[str, str] = field(default_factory=dict)
    # The providers that are not sent some part of the tool's spec.
    unsent: list[str] = field(default_factory=list)
    # For each provider whose strict mode refuses the tool, the pointer and the reason.
    not_strict: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Context:
    """What all the jobs of a build share."""

    profiles: tuple[Profile, ...]
    templates: Path | None
    runtime: str | None = None  # the package that has it, if this one does not
    # These were not chosen, but a chosen preset sends their declarations.
    lenders: tuple[Profile, ...] = ()

    # For `compile_tools`, the code is not formatted and no process is started.
    is_in_memory: bool = False

    @property
    def declaring(self) -> tuple[Profile, ...]:
        """The profiles that get a module under `declarations/`."""
        return self.profiles + self.lenders

    @property
    def runtime_module(self) -> str:
        """How a module under `tools/` or `declarations/` imports the runtime."""
        return f"{self.runtime}.runtime" if self.runtime else OWN_RUNTIME

    @functools.cached_property
    def renderer(self) -> "Templates":
        from .render.environment import Templates

        return Templates(
            self.templates,
            not self.is_in_memory,
            runtime_module=self.runtime_module,
            version=__version__,
        )


@dataclass(frozen=True)
class ModuleJob:
    """A module under `tools/`, and for a tool, its declaration for each provider."""

    plan: ModulePlan
    wire_names: dict[str, str]  # by provider

    def key(self) -> str:
        return digest(json.dumps([vars(self.plan), self.wire_names]))

    def run(self, context: Context) -> Product:
        """Raises TooComplex."""
        try:
            module = view_module(self.plan, context.runtime_module)
            entries, unsent, not_strict = self._declarations(context)
        except RecursionError:
            raise TooComplex from None
        return Product(
            f"tools/{self.plan.module}.py",
            context.renderer.render_package("tool", module=module),
            list(module.libraries),
            entries,
            unsent,
            not_strict,
        )

    def _declarations(
        self, context: Context
    ) -> tuple[dict[str, str], list[str], dict[str, list[str]]]:
        plan = self.plan
        if plan.root is None or plan.tool_name is None:
            return {}, [], {}
        schema = {**plan.root, "$defs": plan.definitions}

        @functools.cache
        def lower(dialect: Dialect) -> Lowered:
            return lower_tool(plan.description, schema, dialect, plan.strict)

        entries, unsent, not_strict = {}, [], {}
        for profile in context.declaring:
            lowered = with_examples(lower(profile.dialect), plan.examples, profile)
            declared = declare(self.wire_names[profile.name], lowered, profile)
            if profile.answer_dialect != profile.dialect or profile.answer.needs_strict:
                answer = lower(profile.answer_dialect)
                answer = with_examples(answer, plan.examples, profile)
                declared = with_answer(declared, answer, profile)
            entries[profile.name] = declaration_entry(
                plan.tool_name, declared, not context.is_in_memory
            )
            if lowered.unsent:
                unsent.append(profile.name)
            if cause := lowered.why_not_strict:
                not_strict[profile.name] = [cause.pointer, cause.reason]
        return entries, unsent, not_strict


@dataclass(frozen=True)
class ProviderJob:
    profile: Profile

    def key(self) -> str:
        return self.profile.name

    def run(self, context: Context) -> Product:
        path = f"providers/{self.profile.name}.py"
        view = {"provider": view_provider(self.profile)}
        # The built-in templates, with the built-in profiles, are in black's style already.
        needs_black = context.templates is not None
        return Product(
            path, context.renderer.render(f"{path}.jinja", needs_black, view)
        )


@dataclass(frozen=True)
class IndexJob:
    """`tools/__init__.py`."""

    tools: dict[str, Home]
    shared: list[Home]  # and the classes of results
    answers: dict[str, Home]

    @classmethod
    def of(cls, plans: Sequence[ModulePlan]) -> "IndexJob":
        tools: dict[str, Home] = {}
        answers: dict[str, Home] = {}
        for plan in plans:
            if plan.tool_name:
                group = answers if plan.is_answer else tools
                group[plan.tool_name] = plan.home
        shared = {home for plan in plans for home in plan.homes.values()}
        shared |= {plan.home for plan in plans if plan.result_of}
        return cls(tools, sorted(shared), answers)

    def key(self) -> str:
        return digest(json.dumps(vars(self)))

    def run(self, context: Context) -> Product:
        text = context.renderer.render_package("tools", **vars(self))
        return Product("tools/__init__.py", text)


Job: TypeAlias = ModuleJob | ProviderJob | IndexJob

"""What a provider's profile says, as the runtime needs it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..checks.tools import ToolSet
from ..errors import RequestError
from ..lazy import cached_property, import_late
from .declarations import Declaration
from .names import NameRule


class Endpoint(NamedTuple):
    """A place that speaks a provider's format."""

    name: str
    url: str = ""  # may hold {region}, {resource} and {fips}
    regional_urls: Mapping[str, str] | None = None  # by patterns for the region
    own_hosts: str = ""  # a pattern for the vendor's hosts; named groups are regions
    url_variable: str = ""
    shared_url_variable: str = ""  # is read if `url_variable` is not set
    ignore_urls_variable: str = ""  # turns those two off if it is "true"
    url_suffix: str = ""  # is added to the variable's value
    url_versions: tuple[str, ...] = ()  # one in a path replaces the base URL's
    version_variable: str = ""  # replaces the version that starts a path
    fips_variable: str = ""  # makes {fips} "-fips" if it is "true"
    resource_variable: str = ""
    region_variables: tuple[str, ...] = ()
    default_region: str = ""
    project_variables: tuple[str, ...] = ()
    project_path: str = ""  # follows the version, with {project} and {region}
    key_variables: tuple[str, ...] = ()
    token_variables: tuple[str, ...] = ()  # the key variables that hold bearer tokens
    key_header: str = "Authorization"  # only this header gets "Bearer "
    second_key_header: str = ""
    key_replaces_project: bool = False
    cloud: str = ""  # the module in client/clouds that finds credentials
    cloud_scope: str = ""  # what they are for: a scope, or the name of a service
    quota_header: str = ""  # carries the project that those credentials bill
    header_variables: Mapping[str, str] | None = None  # a variable for each header
    headers_variable: str = ""  # holds lines of "Name: value"
    left_out_headers: tuple[str, ...] = ()  # of the provider's own
    needs_key: bool = True
    trace_name: str = ""  # the provider's name in traces, if not the endpoint's own
    max_tools: int | None = None
    takes_named_choice: bool = True
    declarations: str = ""  # the provider whose form of the tools is sent, if another

    @property
    def key_advice(self) -> str:
        names = " or ".join(self.key_variables)
        return f"set {names}, or pass api_key=" if names else "pass api_key="


@dataclass(eq=False, kw_only=True)
class Facts:
    """One provider's limits and spellings."""

    name: str
    endpoints: tuple[Endpoint, ...]  # its own first, then presets
    headers: Mapping[str, str]
    tools: ToolSet[Any]  # those of the package that holds the provider's module
    tool_names: NameRule
    allows_id: Callable[[str], object]
    keeps_own_ids: bool = False
    # Pairs of a word in a model's name and the form of the ids that such a model makes.
    family_ids: frozenset[tuple[str, str]] = frozenset()
    # Pairs of turns that may not be neighbours, such as ("results", "user").
    refused_orders: frozenset[tuple[str, str]] = frozenset()
    takes_late_system: bool = False
    takes_result_images: bool = False  # and documents
    image_types: frozenset[str] = frozenset()  # any, if there are none
    state_is_per_model: bool = False
    strict_budget: tuple[int, ...] = ()
    strict_is_all_or_none: bool = False
    retry_statuses: frozenset[int] = frozenset()
    # Each is an error's code, a stop word, or (with a space) a phrase in a message.
    retry_codes: frozenset[str] = frozenset()
    final_codes: frozenset[str] = frozenset()
    overflow_codes: frozenset[str] = frozenset()
    quota_codes: frozenset[str] = frozenset()
    bad_call_codes: frozenset[str] = frozenset()
    missing_reasoning_codes: frozenset[str] = frozenset()
    trace_operation: str = "chat"
    # The members of a response that hold its id, and the model that answered.
    id_field: str = "id"
    model_field: str = "model"
    max_unstreamed_tokens: int | None = None  # how far a retry may raise max_tokens

    def takes_own_ids(self, origin: str) -> bool:
        """Whether a model there gets back the ids that it made, even illegal ones.

        At a vendor's own address, with only that vendor's models, the rule is certain.
        """
        return self.keeps_own_ids and (self.state_is_per_model or "@" in origin)

    def declarations_of(self, tools: ToolSet[Any]) -> Mapping[str, Declaration]:
        """This provider's form of one package's tools, by their canonical names."""
        if compiled := tools.compiled_declarations:
            declared: Mapping[str, Declaration] = compiled[self.name]
            return declared
        module = f"{tools.package}.declarations.{self.name}"
        try:
            found: dict[str, Declaration] = import_late(module).DECLARATIONS
        except ModuleNotFoundError as error:
            if error.name != module:
                raise
            raise RequestError(
                f"the package {tools.package} was not built for {self.name}. Build it "
                f"for the same providers as {self.tools.package}."
            ) from None
        return found

    @cached_property
    def declarations(self) -> Mapping[str, Declaration]:
        found = self.declarations_of(self.tools)  # which has answers too
        return {name: found[name] for name in self.tools.names}

    @cached_property
    def by_endpoint(self) -> dict[str, Facts]:
        """These facts, under the name of the provider whose declarations go there."""
        return {
            each.name: (
                replace(self, name=each.declarations) if each.declarations else self
            )
            for each in self.endpoints
        }

    @cached_property
    def cannot_precede(self) -> dict[str, set[str]]:
        """`refused_orders`, by the second of each pair."""
        kinds = "system", "user", "assistant", "results", "end"
        return {k: {a for a, b in self.refused_orders if b == k} for k in kinds}

    @cached_property
    def canonical_names(self) -> dict[str, str]:
        return {each.name: name for name, each in self.declarations.items()}

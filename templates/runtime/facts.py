"""What a provider's profile says, as the runtime needs it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from .declarations import Declaration
from .names import NameRule
from .values import Value


class Endpoint(NamedTuple):
    """A place that speaks a provider's format."""

    name: str
    url: str = ""  # may hold {region}
    url_variable: str = ""
    url_suffix: str = ""  # after the variable's value
    region_variables: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()
    key_header: str = "Authorization"  # which alone takes "Bearer "
    needs_key: bool = True
    max_tools: int | None = None
    takes_named_choice: bool = True


class Facts(Value):
    """One provider's limits and spellings."""

    name: str
    endpoints: tuple[Endpoint, ...]  # its own first, then presets
    headers: Mapping[str, str]
    declarations: Mapping[str, Declaration]  # by canonical name
    tool_names: NameRule
    allows_id: Callable[[str], object]
    # Pairs of start, user, assistant, results and end that need a turn between them.
    refused_orders: frozenset[tuple[str, str]] = frozenset()
    takes_late_system: bool = False
    takes_result_images: bool = False
    state_is_per_model: bool = False
    strict_budget: tuple[int, ...] = ()
    strict_is_all_or_none: bool = False
    retry_statuses: frozenset[int] = frozenset()
    retry_codes: frozenset[str] = frozenset()
    final_codes: frozenset[str] = frozenset()
    bad_call_codes: frozenset[str] = frozenset()

    def __hash__(self) -> int:
        return id(self)

    @functools.cached_property
    def cannot_precede(self) -> dict[str, set[str]]:
        """`refused_orders`, by the second of each pair."""
        kinds = "system", "user", "assistant", "results", "end"
        return {k: {a for a, b in self.refused_orders if b == k} for k in kinds}

    @functools.cached_property
    def canonical_names(self) -> dict[str, str]:
        return {each.name: name for name, each in self.declarations.items()}

"""What the layout decides for one module under `tools/`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..schema.walk import Schema


class Home(NamedTuple):
    module: str
    name: str


@dataclass(frozen=True)
class ModulePlan:
    """All that one module's text depends on.

    A module holds a tool or an answer, a tool's result, or shared definitions.
    """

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
    annotations: dict[str, Any] = field(default_factory=dict)
    http: dict[str, Any] = field(default_factory=dict)
    examples: tuple[dict[str, Any], ...] = ()
    # In a result's module: the name of its tool, and where that tool's class is.
    result_of: str | None = None
    tool_class: Home | None = None

    @property
    def home(self) -> Home:
        return Home(self.module, self.class_name)

    @property
    def outside_names(self) -> set[str]:
        """The names of classes that the package as a whole has decided."""
        homes = [*self.homes.values(), self.tool_class]
        return {home.name for home in homes if home}

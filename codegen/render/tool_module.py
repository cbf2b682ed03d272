"""The view of one module under `tools/`, as its template gets it."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..model import shapes
from ..model.builder import build_types
from ..model.names import CLASS_BODY_NAMES, Namespace, identifier
from ..model.plan import ModulePlan
from ..model.shapes import ANYTHING, NO_DEFAULT, NOTHING, Alias, Field, Record
from ..schema.kinds import kind_of
from .annotations import FORMAT_TYPES, annotation
from .checks import Checks
from .literals import literal
from .scope import OWN_RUNTIME, Function, Scope, reader_name

# The library that each of these modules of the runtime needs.
_LIBRARIES = {"validator": "jsonschema", "patterns": "regex"}
_AMBIGUOUS_NAMES = frozenset("lIO")


@dataclass(frozen=True)
class Attribute:
    declaration: str
    description: str = ""


@dataclass(frozen=True)
class Class:
    name: str
    base: str
    description: str
    settings: tuple[str, ...]  # class variables
    attributes: tuple[Attribute, ...]
    checks: tuple[tuple[str, ...], ...]  # the body of `_check`, in paragraphs
    read_other: tuple[str, ...]


@dataclass(frozen=True)
class ToolModule:
    summary: str
    imports: tuple[tuple[str, ...], ...]
    constants: tuple[str, ...]
    classes: tuple[Class, ...]
    aliases: tuple[str, ...]
    functions: tuple[Function, ...]
    libraries: tuple[str, ...]  # that it needs at run time
    lint_exceptions: tuple[str, ...]  # the rules of ruff's that it has to break


def view_module(plan: ModulePlan, runtime: str = OWN_RUNTIME) -> ToolModule:
    types = build_types(plan)
    type_names = {each.name for each in types} | plan.outside_names
    scope = Scope(type_names, runtime)
    viewer = _Viewer(plan, scope, CLASS_BODY_NAMES | type_names)
    classes = tuple(viewer.record(each) for each in types if isinstance(each, Record))
    aliases = viewer.aliases([each for each in types if isinstance(each, Alias)])
    if scope.functions:
        viewer.use("Any", "JsonPath", "Problems")
    if not _AMBIGUOUS_NAMES.isdisjoint(type_names | viewer.attributes):
        viewer.lint_exceptions |= {"E741", "E742"}
    return ToolModule(
        summary=_summary(plan),
        imports=tuple(map(tuple, scope.import_groups())),
        constants=tuple(f"{name} = {value}" for value, name in scope.constants.items()),
        classes=classes,
        aliases=aliases,
        functions=tuple(scope.functions),
        libraries=tuple(_LIBRARIES[name] for name in _LIBRARIES if name in scope.used),
        lint_exceptions=tuple(sorted(viewer.lint_exceptions)),
    )


def _summary(plan: ModulePlan) -> str:
    if plan.result_of:
        return f"The result of the tool {plan.result_of}, from {plan.source}."
    if plan.tool_name:
        kind = "answer" if plan.is_answer else "tool"
        return f"The {kind} {plan.tool_name}, from {plan.source}."
    return "Types that several tools share."


class _Viewer:
    def __init__(
        self, plan: ModulePlan, scope: Scope, reserved: frozenset[str]
    ) -> None:
        self.plan = plan
        self.scope = scope
        self.checks = Checks(scope)
        self.reserved = reserved
        self.attributes: set[str] = set()
        self.lint_exceptions: set[str] = set()

    def use(self, *names: str) -> None:
        for name in names:
            self.scope.use(name)

    def record(self, record: Record) -> Class:
        self.use("dataclasses")
        names = self.attribute_names(record)
        self.attributes.update(names.values())
        attributes = [self.attribute(names[f.key], f) for f in record.fields]
        read_other: list[str] = []
        if record.others != NOTHING:
            entries = annotation(shapes.Map(record.others), self.scope)
            default = "dataclasses.field(default_factory=dict)"
            attributes.append(
                Attribute(f"additional_properties: {entries} = {default}")
            )
        if record.others not in (NOTHING, ANYTHING):
            self.use("Any", "JsonPath", "Problems")
            read_other = self.checks.body(record.others, "other")
        checks = [self.checks.rules(record.rules, "fields", "at", record.name)]
        checks = [
            lines
            for lines in checks + [self.checks.field(f) for f in record.fields]
            if lines
        ]
        if checks:
            self.use("JsonObject", "JsonPath", "Problems")
        return Class(
            name=record.name,
            base=self.base(record),
            description=record.description.strip(),
            settings=tuple(self.settings(record, names)),
            attributes=tuple(attributes),
            checks=tuple(map(tuple, checks)),
            read_other=tuple(read_other),
        )

    def base(self, record: Record) -> str:
        if record.base:
            return self.scope.type_name(record.base)
        return self.scope.use("Record" if record.tool_name is None else "Tool")

    def root_settings(self, plan: ModulePlan) -> Iterator[str]:
        if plan.tool_name:
            yield f"tool_name = {literal(plan.tool_name)}"
            for key, value in (("annotations", plan.annotations), ("http", plan.http)):
                if value:
                    frozen = self.scope.use("MappingProxyType")
                    yield f"tool_{key} = {frozen}({literal(value)})"
            yield f"_toolset = {self.scope.use('TOOLS')}"
        if plan.tool_class:
            yield f"_result_of = {self.scope.from_module(*plan.tool_class)}"
        if plan.wraps_value:
            yield "_wraps_value = True"

    def settings(self, record: Record, names: dict[str, str]) -> Iterator[str]:
        if record.name == self.plan.class_name:
            yield from self.root_settings(self.plan)
        if renamed := {name: key for key, name in names.items() if name != key}:
            frozen = self.scope.use("MappingProxyType")
            yield f"_json_names = {frozen}({literal(renamed)})"
        if nullable := tuple(names[f.key] for f in record.fields if f.default is None):
            yield f"_nullable = {literal(nullable)}"

    def attribute_names(self, record: Record) -> dict[str, str]:
        """A property keeps its own name wherever Python lets it."""
        wanted = {field.key: identifier(field.key, "field") for field in record.fields}
        kept = {k for k, name in wanted.items() if k == name and k not in self.reserved}
        rest = {key: name for key, name in wanted.items() if key not in kept}
        renamed = Namespace(self.reserved | kept).claim_all(
            rest, lambda key: key.isidentifier() and not key.startswith("__")
        )
        return {key: renamed.get(key, key) for key in wanted}

    def attribute(self, name: str, field: Field) -> Attribute:
        extra: tuple[str, ...] = ()
        if field.is_required:
            default = ""
        elif field.default is not NO_DEFAULT:
            default = f" = {self.default(field)}"
        elif field.is_nullable:
            default, extra = f" = {self.scope.use('UNSET')}", ("Unset",)
        else:
            default, extra = " = None", ("None",)
        written = annotation(field.shape, self.scope, *extra)
        if "Unset" in extra and written != "Any":
            self.use("Unset")
        return Attribute(f"{name}: {written}{default}", field.description.strip())

    def default(self, field: Field) -> str:
        value = field.default
        if _reads_as_itself(value, field.shape):
            if not isinstance(value, list | dict):
                return literal(value)
            made = literal(value)
        else:
            reader = self.checks.reader(field.shape, field.key)
            made = f"{self.scope.use('check.read')}({reader}, {literal(value)})"
        maker = {"[]": "list", "{}": "dict"}.get(made, f"lambda: {made}")
        return f"dataclasses.field(default_factory={maker})"

    def aliases(self, aliases: list[Alias]) -> tuple[str, ...]:
        undefined = {alias.name for alias in aliases}
        lines = []
        for alias in aliases:
            self.scope.mentioned.clear()
            written = annotation(alias.shape, self.scope)
            if self.scope.mentioned & undefined:
                # Unlike a bare string, a Union can still be joined with `|`. Never adds
                # nothing to it, but pyright wants two members.
                self.use("Union", "Never")
                self.lint_exceptions.add("RUF020")
                written = f"Union[{literal(written)}, Never]"
            elif written == "None":  # which cannot be joined with another None
                written = f"{self.scope.use('Literal')}[None]"
                self.lint_exceptions.add("PYI061")
            undefined.remove(alias.name)
            lines.append(f"{alias.name}: {self.scope.use('TypeAlias')} = {written}")
            body = tuple(self.checks.body(alias.shape, alias.name))
            self.scope.functions.append(Function(reader_name(alias.name), body))
        return tuple(lines)


def _reads_as_itself(value: object, shape: shapes.Shape) -> bool:
    """Whether a valid JSON value is already of the shape's Python type."""
    match shape, value:
        case (shapes.Anything(), _) | (_, None):
            return True
        case shapes.Guarded(inner), _:
            return _reads_as_itself(value, inner)
        case shapes.ByKind(cases), _:
            fitting = (case for case in cases if kind_of(value) in case.kinds)
            return _reads_as_itself(value, next(fitting, ANYTHING))
        case shapes.Array(item, ()), list() as items:
            return all(_reads_as_itself(each, item) for each in items)
        case shapes.Map(entry), dict() as entries:
            return all(_reads_as_itself(each, entry) for each in entries.values())
        case shapes.Scalar(kind, limits) as scalar, _:
            is_converted = scalar.is_money or limits.get("format") in FORMAT_TYPES
            return not is_converted and not (
                kind == "integer" and isinstance(value, float)
            )
    return False

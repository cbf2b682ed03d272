"""Turn one module's schemas into classes, aliases and the shapes of their fields."""

from itertools import chain
from typing import Any

from ..diagnostics import TooComplex
from ..schema.budget import budget_for, spend, spend_on_copy, text_of
from ..schema.effect import CHECKED_FORMATS
from ..schema.kinds import (
    ALL_KINDS,
    admitted_kinds,
    declared_kinds,
    members_of,
)
from ..schema.merge import flatten
from ..schema.objects import (
    Property,
    properties_of,
    schema_for_key,
    shaping_union,
    whole_branches,
)
from ..schema.validity import is_valid
from ..schema.walk import (
    Schema,
    is_leaf,
    own_size,
    plain_reference,
    without,
    without_annotations,
)
from .defaults import Defaults
from .hints import Hint
from .names import TYPE_NAMES, Namespace, class_name
from .plan import ModulePlan
from .rules import others_of, property_rules, rules_of
from .shapes import (
    ANYTHING,
    NO_DEFAULT,
    NOTHING,
    Alias,
    Array,
    ByKind,
    Field,
    Guarded,
    Map,
    Named,
    Record,
    Rule,
    Scalar,
    Shape,
)
from .unions import Branch, by_kind, literals_of, union_of

MAX_TYPES = 5000
_STEPS_PER_SHAPE = 5  # which stands for the work of writing its checks
_NUMBER_LIMITS = (
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
)
# The keywords that a shape of each kind checks, in the order that unions list the kinds.
_KEYWORDS = {
    "object": ("properties", "required", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems", "minItems", "maxItems"),
    "string": ("minLength", "maxLength", "pattern", "format"),
    "number": _NUMBER_LIMITS,
    "integer": _NUMBER_LIMITS,
    "boolean": (),
    "null": (),
}


def build_types(plan: ModulePlan) -> list[Record | Alias]:
    """The module's types, each after those that it uses, as far as cycles allow."""
    return _built(plan).types


def definition_names(plan: ModulePlan) -> dict[str, str]:
    """The name of the class or alias of each definition that gets one in the module."""
    known = _built(plan).known
    own = ((name, known.get(name)) for name in plan.definitions)
    return {name: shape.name for name, shape in own if isinstance(shape, Named)}


def _built(plan: ModulePlan) -> "_Builder":
    builder = _Builder(plan)
    with budget_for(plan.root, plan.definitions):
        builder.module()
    return builder


class _Builder:
    def __init__(self, plan: ModulePlan) -> None:
        self.plan = plan
        self.definitions = plan.definitions
        self.types: list[Record | Alias] = []
        self.names = Namespace({*TYPE_NAMES, plan.class_name, *plan.outside_names})
        self.defaults = Defaults(plan.definitions)
        self.known: dict[str, Shape] = {}
        self.imported: dict[str, Shape] = {}
        self.known_kinds: dict[str, frozenset[str]] = {}

    def module(self) -> None:
        plan = self.plan
        if plan.root is None:
            for name, home in plan.homes.items():
                if home.module == plan.module:
                    self.definition(name)
        elif plan.result_of and (base := self.only_class(plan.root)):
            name, description = plan.class_name, plan.description
            self.types.append(Record(name, description, (), NOTHING, (), base=base))
        else:
            root = flatten(plan.root, plan.definitions)
            schema = root if isinstance(root, dict) else {"not": {}}
            described = {**schema, "description": plan.description}
            name = plan.class_name
            self.record(name, described, Hint((name,)), plan.tool_name)

    def only_class(self, root: dict[str, Any]) -> Named | None:
        """The class of the definition that a root stands for, if it adds nothing."""
        name = plain_reference(without(root, "type"))
        if not name or not self.is_record(
            flatten(self.definitions[name], self.definitions)
        ):
            return None
        shape = self.definition(name)
        return shape if isinstance(shape, Named) else None

    def shape(self, schema: Schema, hint: Hint) -> Shape:
        spend(_STEPS_PER_SHAPE)
        if isinstance(schema, bool):
            return ANYTHING if schema else NOTHING
        if name := plain_reference(schema):
            return self.definition(name)
        if "$ref" not in schema and "allOf" not in schema:
            return self.flat_shape(schema, hint)
        # A merge can lead back to itself, so it is remembered like a definition.
        key = text_of(schema)
        return self.known.get(key) or self.named(key, schema, hint.titled(schema))

    def check_only(self, schema: Schema) -> Shape:
        """A shape that gives the same verdict, but needs no class."""
        if isinstance(schema, bool) or plain_reference(schema):
            return self.shape(schema, Hint(("",)))
        spend(_STEPS_PER_SHAPE)
        spend_on_copy(own_size(without_annotations(schema)))
        declared = {
            key: schema_for_key(schema, key) for key in schema.get("properties", ())
        }
        rules = tuple(property_rules(schema, declared, self.check_only))
        rest = without(schema, *_KEYWORDS["object"])
        return self.guard(self.by_type(rest, None), schema, rules)

    def definition(self, name: str) -> Shape:
        if found := self.known.get(name) or self.imported.get(name):
            return found
        schema, home = self.definitions[name], self.plan.homes.get(name)
        if home and home.module != self.plan.module:
            is_record = self.is_record(flatten(schema, self.definitions))
            self.imported[name] = Named(
                home.name, self.kinds(schema), is_record, home.module
            )
            return self.imported[name]
        if home:
            return self.named(name, schema, Hint((home.name,)), is_shared=True)
        return self.named(name, schema, Hint((class_name(name, "Definition"),)))

    def named(
        self, key: str, schema: Schema, hint: Hint, is_shared: bool = False
    ) -> Shape:
        if len(self.known) > MAX_TYPES:
            raise TooComplex
        flat = flatten(schema, self.definitions)
        is_record = self.is_record(flat)
        if is_leaf(flat) and not is_record and not is_shared:
            return self.shape(flat, hint)
        name = hint.words[0] if is_shared else self.names.claim(hint.name)
        self.known[key] = reference = Named(name, self.kinds(flat), is_record)
        if isinstance(flat, bool):
            self.types.append(Alias(name, self.shape(flat, hint)))
        elif is_record:
            self.record(name, flat, hint)
        else:
            is_plain = isinstance(schema, dict) and plain_reference(schema)
            inner = without(flat, "title")
            shape = (
                self.shape(schema, hint) if is_plain else self.flat_shape(inner, hint)
            )
            self.types.append(Alias(name, shape))
        return reference

    def flat_shape(self, schema: dict[str, Any], hint: Hint) -> Shape:
        spend_on_copy(own_size(without_annotations(schema)))
        if schema.get("not") in ({}, True):
            return NOTHING
        if (literals := literals_of(schema, self.definitions)) is not None:
            return literals
        hint = hint.titled(schema)
        if keyword := shaping_union(schema, self.definitions):
            return self.union(schema, keyword, hint)
        if self.is_record(schema):
            return self.inline_record(schema, hint)
        kinds = declared_kinds(schema)
        if "type" not in schema and members_of(schema):
            kinds = self.kinds(schema)
        return self.guard(self.by_type({**schema, "type": kinds}, hint), schema)

    def guard(
        self, shape: Shape, schema: dict[str, Any], first: tuple[Rule, ...] = ()
    ) -> Shape:
        rules = (*first, *rules_of(schema, self.check_only, self.definitions))
        return Guarded(shape, rules) if rules else shape

    def union(self, schema: dict[str, Any], keyword: str, hint: Hint) -> Shape:
        branches = [
            Branch(branch, self.shape(branch, hint.branch(branch, self.definitions)))
            for branch in whole_branches(schema, keyword, self.definitions)
        ]
        return union_of(branches, keyword == "oneOf", self.definitions)

    def by_type(self, schema: dict[str, Any], hint: Hint | None) -> Shape:
        """One case a JSON type. With no `hint`, for the verdict alone."""
        if schema.get("format") not in CHECKED_FORMATS:
            schema = without(schema, "format")
        kinds = declared_kinds(schema)
        is_open = kinds == ALL_KINDS
        cases = [
            self.case(kind, schema, hint)
            for kind, keywords in _KEYWORDS.items()
            if kind in kinds and not (kind == "integer" and "number" in kinds)
            if not is_open or not schema.keys().isdisjoint(keywords)
        ]
        if is_open:
            return ByKind(tuple(cases), is_open=True) if cases else ANYTHING
        return by_kind(cases)

    def case(self, kind: str, schema: dict[str, Any], hint: Hint | None) -> Shape:
        def part(child: Schema) -> Shape:
            if hint is None:
                return self.check_only(child)
            return self.shape(
                child, hint.item() if kind == "array" else hint.below("value")
            )

        own = {key: schema[key] for key in _KEYWORDS[kind] if key in schema}
        if kind == "object":
            if hint is not None and (own.get("properties") or own.get("required")):
                described = {**own, "description": schema.get("description", "")}
                return self.inline_record(described, hint)
            return Map(others_of(own, part))
        if kind == "array":
            first = tuple(map(part, own.pop("prefixItems", ())))
            return Array(part(own.pop("items", True)), first, own)
        return Scalar(kind, own)

    def is_record(self, schema: Schema) -> bool:
        return (
            isinstance(schema, dict)
            and declared_kinds(schema) == {"object"}
            and not shaping_union(schema, self.definitions)
            and bool(
                schema.get("properties") or properties_of(schema, self.definitions)
            )
        )

    def inline_record(self, schema: dict[str, Any], hint: Hint) -> Shape:
        """An object that is written out again under the same name keeps its class."""
        key = text_of([hint.words[-1], schema])
        if key not in self.known:
            self.known[key] = self.record(self.names.claim(hint.name), schema, hint)
        return self.known[key]

    def record(
        self,
        name: str,
        schema: dict[str, Any],
        hint: Hint,
        tool_name: str | None = None,
    ) -> Named:
        properties = properties_of(schema, self.definitions)
        fields = tuple(self.field(hint, key, each) for key, each in properties.items())
        others = others_of(schema, lambda child: self.shape(child, hint.below("value")))
        rules = tuple(rules_of(schema, self.check_only, self.definitions))
        description = schema.get("description", "")
        texts = (each.key + each.description for each in fields)
        defaults = (str(f.default) for f in fields if f.default is not NO_DEFAULT)
        spend_on_copy(len(description) + sum(map(len, chain(texts, defaults))))
        self.types.append(Record(name, description, fields, others, rules, tool_name))
        return Named(name, frozenset({"object"}), is_record=True)

    def field(self, owner: Hint, key: str, declared: Property) -> Field:
        schema, is_required, is_loose = declared
        shape = self.shape(schema, owner.below(key))
        flat = flatten(schema, self.definitions)
        notes = flat if isinstance(flat, dict) else {}
        default = notes.get("default", NO_DEFAULT)
        if default is not NO_DEFAULT and (
            is_required
            or not is_valid(default, schema, self.definitions)
            or not self.defaults.can_be_made(default, schema)
        ):
            default = NO_DEFAULT
        # A class's description is on the class.
        own = schema if isinstance(shape, Named) and shape.is_record else notes
        description = own.get("description", "") if isinstance(own, dict) else ""
        is_nullable = "null" in shape.kinds
        return Field(
            key, shape, description, is_required, is_nullable, is_loose, default
        )

    def kinds(self, schema: Schema) -> frozenset[str]:
        return admitted_kinds(schema, self.definitions, self.known_kinds)

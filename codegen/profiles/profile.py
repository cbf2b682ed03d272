"""A profile's fields. These classes are also the rules that profiles are checked by."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple


@dataclass(frozen=True)
class NameRule:
    characters: str  # the inside of a regular expression's class
    max_length: int
    first: str = ""


@dataclass(frozen=True)
class Limits:
    """What one strict schema may hold; 0 is no limit."""

    properties: int = 0
    depth: int = 0
    enum_values: int = 0
    characters: int = 0
    large_enum_characters: int = 0


@dataclass(frozen=True)
class Budget:
    """What the strict tools of one request may hold between them."""

    tools: int
    optional: int
    unions: int


@dataclass(frozen=True)
class Mode:
    """The schemas that a provider takes."""

    accepts: tuple[str, ...] | None = None  # every keyword, if not given
    refuses: tuple[str, ...] = ()
    formats: tuple[str, ...] | None = None
    refused_in_patterns: tuple[str, ...] = ()
    plain_patterns_only: bool = False
    largest_min_items: int | None = None
    largest_count: int | None = None
    largest_repeat: int | None = None
    literal_characters: str = ""  # the inside of a class; every character, if not given
    required_needs_properties: bool = False
    inlines_references: bool = False
    bare_references: bool = False
    loops_need_exit: bool = False
    declares_required: bool = False
    marks_open_objects: bool = False
    drops_root_description: bool = False

    def takes(self, keyword: str) -> bool:
        is_listed = self.accepts is None or keyword in self.accepts
        return keyword == "description" or (is_listed and keyword not in self.refuses)


@dataclass(frozen=True)
class StrictMode(Mode):
    """The schemas that a provider enforces. Every object in them is closed."""

    use: Literal["always", "on_request"] = "on_request"
    requires_all: bool = False
    refuses_empty_objects: bool = False
    all_or_none: bool = False
    limits: Limits = Limits()
    budget: Budget | None = None


@dataclass(frozen=True)
class Dialect:
    """All that decides how a schema is lowered, so equal dialects share the work."""

    schema: Mode
    strict: StrictMode | None
    property_names: NameRule | None
    trims_enums: bool


@dataclass(frozen=True)
class Answer:
    """The schemas that the field for a typed answer takes, where tools' rules differ."""

    has_field: bool = False  # as the template's `answer_members` decides; for `explain`
    schema: Mode | None = None
    strict: StrictMode | None = None
    needs_strict: bool = False  # an answer that cannot be strict is asked for as a tool


@dataclass(frozen=True)
class Endpoint:
    url: str = ""
    regional_urls: dict[str, str] | None = None
    own_hosts: str = ""
    url_variable: str = ""
    shared_url_variable: str = ""
    ignore_urls_variable: str = ""
    url_suffix: str = ""
    url_versions: tuple[str, ...] = ()
    version_variable: str = ""
    fips_variable: str = ""
    resource_variable: str = ""
    region_variables: tuple[str, ...] = ()
    default_region: str = ""
    project_variables: tuple[str, ...] = ()
    project_path: str = ""
    key_variables: tuple[str, ...] = ()
    token_variables: tuple[str, ...] = ()
    key_header: str = "Authorization"
    second_key_header: str = ""
    key_replaces_project: bool = False
    cloud: str = ""
    cloud_scope: str = ""
    quota_header: str = ""
    header_variables: dict[str, str] | None = None
    headers_variable: str = ""
    left_out_headers: tuple[str, ...] = ()
    needs_key: bool = True
    trace_name: str = ""  # the provider's name in traces, if not the endpoint's own
    max_tools: int | None = None
    takes_named_choice: bool = True
    declarations: str = ""  # the provider whose form of the tools is sent, if another
    quirks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Transcript:
    call_ids: str  # a regular expression, which nine letters and digits must match
    keeps_own_ids: bool = False
    family_ids: tuple[tuple[str, ...], ...] = ()
    refused_orders: tuple[tuple[str, ...], ...] = ()
    takes_late_system: bool = False
    takes_result_images: bool = False
    image_types: tuple[str, ...] = ()
    state_is_per_model: bool = False


@dataclass(frozen=True)
class Outcomes:
    done: tuple[str, ...]
    truncated: tuple[str, ...] = ()
    paused: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()


@dataclass(frozen=True)
class Errors:
    retry_statuses: tuple[int, ...] = ()
    retry_codes: tuple[str, ...] = ()
    final_codes: tuple[str, ...] = ()
    overflow_codes: tuple[str, ...] = ()
    # Profiles whose servers may answer in this format. Their overflow codes are added.
    overflow_codes_from: tuple[str, ...] = ()
    quota_codes: tuple[str, ...] = ()
    bad_call_codes: tuple[str, ...] = ()
    missing_reasoning_codes: tuple[str, ...] = ()
    max_unstreamed_tokens: int | None = None


@dataclass(frozen=True)
class Traces:
    trace_operation: str = "chat"
    id_field: str = "id"
    model_field: str = "model"


@dataclass(frozen=True, kw_only=True)
class Profile:
    name: str
    title: str
    declaration: str  # JSON, with the slots that `lower.declare` fills
    tool_names: NameRule
    endpoint: Endpoint
    transcript: Transcript
    outcomes: Outcomes
    errors: Errors = Errors()
    traces: Traces = Traces()
    schema: Mode = Mode()
    strict: StrictMode | None = None
    answer: Answer = Answer()
    property_names: NameRule | None = None
    trims_enums: bool = False
    aliases: tuple[str, ...] = ()
    headers: dict[str, str] = field(default_factory=dict)
    presets: dict[str, Endpoint] = field(default_factory=dict)
    quirks: dict[str, Any] = field(default_factory=dict)  # for the template alone

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        """Its own under its name, and then the presets."""
        return {self.name: self.endpoint, **self.presets}

    @property
    def dialect(self) -> Dialect:
        # `load_profiles` sets `use` to "always" for the providers named by `--strict`.
        strict = self.strict if self.strict and self.strict.use == "always" else None
        return Dialect(self.schema, strict, self.property_names, self.trims_enums)

    @property
    def answer_dialect(self) -> Dialect:
        usual, own = self.dialect, self.answer
        strict = own.strict or (self.strict if own.needs_strict else usual.strict)
        return replace(usual, schema=own.schema or usual.schema, strict=strict)


class Meaning(NamedTuple):
    """What a name that users give stands for."""

    provider: str
    preset: str | None = None


def provider_names(profiles: Iterable[Profile]) -> dict[str, Meaning]:
    """Every provider, alias and preset. A provider's own name wins over the others."""
    own: dict[str, Meaning] = {}
    others: dict[str, Meaning] = {}
    for profile in profiles:
        own[profile.name] = Meaning(profile.name)
        others |= dict.fromkeys(profile.aliases, Meaning(profile.name))
        others |= {preset: Meaning(profile.name, preset) for preset in profile.presets}
    return dict(sorted((others | own).items()))

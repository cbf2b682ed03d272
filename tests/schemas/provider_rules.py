"""What each provider documents that it refuses or drops, as checks on a declaration.

Written from the providers' documentation, with nothing from the generator or its profiles.
"""

import json
import re
import warnings

import jsonschema_rs
from pydantic_core import SchemaError, SchemaValidator, core_schema

_ONE = "additionalProperties contains else if items not propertyNames then unevaluatedItems unevaluatedProperties"
_MANY = "allOf anyOf oneOf prefixItems"
_NAMED = "$defs dependentSchemas patternProperties properties"
_NOTES = {"title", "description"}
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_STRUCTURE = {"type", "properties", "required", "additionalProperties", "items"}
_STRICT = _NOTES | _STRUCTURE | {"enum", "anyOf", "pattern", "format"}
_HOST_FORMATS = {"email", "hostname", "ipv4", "ipv6", "uuid"}
_TIME_FORMATS = {"date-time", "time", "date", "duration"}
_LOOKAROUND = r"\(\?<?[=!]"
_NAME = r"[a-zA-Z0-9_-]{1,64}"
_TOOL_NAMES = {
    "anthropic": r"[a-zA-Z0-9_-]{1,128}",
    "gemini": r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}",
    "ollama": r"(?s).+",
}


def below(schema):
    """(keyword, subschema) for each subschema one level down."""
    for keyword, value in schema.items() if isinstance(schema, dict) else ():
        if keyword in _ONE.split():
            yield keyword, value
        elif keyword in _MANY.split():
            yield from ((keyword, child) for child in value)
        elif keyword in _NAMED.split():
            yield from ((keyword, child) for child in value.values())


def nodes(schema):
    if isinstance(schema, dict):
        yield schema
        for _, child in below(schema):
            yield from nodes(child)


def types(node):
    declared = node.get("type", [])
    return {declared} if isinstance(declared, str) else set(declared)


def unpack(declaration):
    """(the part that holds the name, the schema) of any provider's entry for a tool."""
    inner = declaration.get("function") or declaration.get("toolSpec") or declaration
    if "inputSchema" in inner:
        return inner, inner["inputSchema"]["json"]
    keys = ("parameters", "input_schema", "parametersJsonSchema")
    return inner, next(inner[key] for key in keys if key in inner)


def faults(provider, declaration):
    """Each documented rule that a declaration breaks."""
    inner, schema = unpack(declaration)
    found = list(_any_provider(schema))
    if not re.fullmatch(_TOOL_NAMES.get(provider, _NAME), inner["name"]):
        found.append("tool name")
    if provider == "openai_responses" and "strict" not in inner:
        found.append("strict left unsaid")
    if provider == "bedrock" and inner.get("description") == "":
        found.append("empty description")
    always, when_strict = _RULES[provider]
    for rule in always + (when_strict if inner.get("strict") else []):
        found += rule(schema)
    return found


def answer_faults(provider, schema, is_strict):
    """The same for a schema in the provider's field for a typed answer."""
    if provider in ("anthropic", "bedrock"):
        is_strict = True
    # Ollama hands this schema to llama.cpp's grammar, and not to a template.
    always, when_strict = (
        (_ANY_SERVER, []) if provider == "ollama" else _RULES[provider]
    )
    rules = [_any_provider, *always, *(when_strict if is_strict else [])]
    return [fault for rule in rules for fault in rule(schema)]


def _any_provider(root):
    if root.get("type") != "object":
        yield "root is no object"
    if not jsonschema_rs.meta.is_valid(root):
        yield "not JSON Schema"
    for node in nodes(root):
        if "$ref" in node and _resolve(root, node["$ref"]) is None:
            yield "dangling reference"
        if node.keys() & {"$schema", "$id"}:
            yield "$schema or $id"


def _resolve(root, reference):
    if reference == "#":
        return root
    return root.get("$defs", {}).get(reference.removeprefix("#/$defs/"))


def _root_without(*keywords):
    return lambda root: [f"{word} at the root" for word in keywords if word in root]


def _arrays_have_items(root):
    for node in nodes(root):
        if "array" in types(node) and "items" not in node:
            yield "array without items"


def _only(keywords, formats, bad_pattern=None):
    def rule(root):
        for node in nodes(root):
            yield from (f"keyword {word}" for word in node.keys() - keywords)
            if "format" in node and node["format"] not in formats:
                yield "format"
            text = node.get("pattern", "").replace("\\\\", "")
            if bad_pattern and re.search(bad_pattern, text):
                yield "pattern"

    return rule


def _closed_and_typed(root):
    for node in nodes(root):
        if "object" in types(node) and node.get("additionalProperties") is not False:
            yield "open object"
        if not node.keys() & {"type", "anyOf", "$ref"}:
            yield "no type"
        for keyword, child in below(node):
            if isinstance(child, bool) and keyword != "additionalProperties":
                yield "boolean schema"


def _all_required(root):
    for node in nodes(root):
        if "object" in types(node) and "properties" not in node:
            yield "object without properties"
        if set(node.get("required", ())) != set(node.get("properties", ())):
            yield "optional property"


def _depth(schema):
    deepest = max((_depth(c) for k, c in below(schema) if k != "$defs"), default=0)
    return deepest + (isinstance(schema, dict) and "object" in types(schema))


def _openai_limits(root):
    everything = list(nodes(root))
    names = [
        k for n in everything for k in (*n.get("properties", ()), *n.get("$defs", ()))
    ]
    enums = [node["enum"] for node in everything if "enum" in node]
    values = [v for e in enums for v in e] + [
        n["const"] for n in everything if "const" in n
    ]
    if sum(len(node.get("properties", ())) for node in everything) > 5000:
        yield "too many properties"
    if max(map(_depth, [root, *root.get("$defs", {}).values()])) > 10:
        yield "too deep"
    if sum(map(len, enums)) > 1000:
        yield "too many enum values"
    if sum(len(str(text)) for text in names + values) > 120_000:
        yield "too many characters"
    if any(len(e) > 250 and sum(len(str(v)) for v in e) > 15_000 for e in enums):
        yield "enum too long"
    if any("$ref" in node and len(node) > 1 for node in everything):
        yield "keyword beside $ref"


def _patterns(root):
    for node in nodes(root):
        yield from [node["pattern"]] if "pattern" in node else []
        yield from node.get("patternProperties", ())


def _python_compiles(root):
    for pattern in _patterns(root):
        try:
            with warnings.catch_warnings(action="ignore"):
                re.compile(pattern)
        except re.error:
            yield "pattern that Python refuses"


def _rust_compiles(root):
    for pattern in _patterns(root):
        try:
            SchemaValidator(core_schema.str_schema(pattern=pattern))
        except SchemaError:
            yield "pattern that Rust refuses"


def _plain_literals(root):
    for node in nodes(root):
        texts = [*node.get("properties", ()), *node.get("enum", ()), node.get("const")]
        if "\\" in json.dumps(texts, ensure_ascii=False):
            yield "literal that needs an escape"


def _copies(pattern):
    """How often a grammar copies a rule for the repeats of a pattern."""
    groups, last = [0], 0
    for token in re.findall(r"(?s)\{[\d,]+\}|\[(?:\\.|[^]])*\]|\\.|.", pattern):
        if token == "(":
            groups.append(0)
        elif token == ")":
            last = groups.pop()
            groups[-1] += last
        elif token.startswith("{") and token[1:]:
            groups[-1] += max(last, 1) * max(map(int, re.findall(r"\d+", token))) - last
        else:
            last = 0
    return groups[0]


def _grammar_parses(root):
    """llama.cpp's grammars take under 2,000 repetitions, and few escapes."""
    for node in nodes(root):
        pattern = node.get("pattern", "")
        words = "minLength", "maxLength", "minItems", "maxItems"
        if max(_copies(pattern), *(node.get(word, 0) for word in words)) >= 2000:
            yield "too many repetitions"
        for token in re.findall(r"(?s)\[(?:\\.|[^]])*\]|\\.", pattern):
            known = "\\[]" if token.startswith("[") else "\\[]^$.(){}|*+?"
            if set(re.findall(r"(?s)\\(.)", token)) - set(known):
                yield "unknown escape"


def _required_has_properties(root):
    for node in nodes(root):
        if "required" in node and not node.get("properties"):
            yield "required without properties"


def _deepseek_enums(root):
    for node in nodes(root):
        members = node.get("enum", [])
        if any(isinstance(m, str) and m != m.strip() for m in members):
            yield "padded enum member"
        if len(set(map(json.dumps, members))) < len(members):
            yield "repeated enum member"


def _deepseek_strict(root):
    for node in nodes(root):
        if node is not root and "object" in types(node) and not node.get("properties"):
            yield "empty object"
        if isinstance(node.get("type"), list) and types(node) & {"object", "array"}:
            yield "container in a type list"
        if any("type" not in branch for branch in node.get("anyOf", ())):
            yield "untyped branch"
        if node.keys() & {"const", "default"} and not types(node) & {
            "number",
            "integer",
        }:
            yield "const or default of no number"


def _claude_keys(root):
    for node in nodes(root):
        for key in node.get("properties", ()):
            if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key):
                yield "property name"


def _is_recursive(root):
    """Definitions are struck off once all that they name are; a cycle never is."""
    needs = {
        f"#/$defs/{name}": {node["$ref"] for node in nodes(schema) if "$ref" in node}
        for name, schema in root.get("$defs", {}).items()
    }
    while free := [name for name, named in needs.items() if not named & needs.keys()]:
        needs = {name: named for name, named in needs.items() if name not in free}
    return bool(needs) or any(node.get("$ref") == "#" for node in nodes(root))


def claude_cost(root):
    """(optional parameters, union parameters), which a request may have 24 and 16 of."""
    optional = unions = 0
    for node in nodes(root):
        for key, child in node.get("properties", {}).items():
            optional += key not in node.get("required", ())
            unions += "anyOf" in child or isinstance(child.get("type"), list)
    return optional, unions


def _claude_strict(root):
    if _is_recursive(root):
        yield "recursion"
    for node in nodes(root):
        if "anyOf" in node and node.keys() - _NOTES - {"anyOf", "default"}:
            yield "keyword beside anyOf"
        if node.get("minItems", 0) > 1:
            yield "minItems over 1"
        members = [*node.get("enum", ()), node.get("const")]
        if any(isinstance(member, dict | list) for member in members):
            yield "enum member is no scalar"
    optional, unions = claude_cost(root)
    if optional > 24 or unions > 16:
        yield "over the limits of a request"


def _can_end(schema, ending):
    """Whether a value can avoid every definition but those in `ending`."""
    if isinstance(schema, bool):
        return True
    if "$ref" in schema and schema["$ref"] not in ending:
        return False
    needed = [
        schema.get("properties", {}).get(k, True) for k in schema.get("required", ())
    ]
    needed += schema.get("allOf", [])
    needed += [schema.get("items", True)] if schema.get("minItems") else []
    unions = [schema[word] for word in ("anyOf", "oneOf") if word in schema]
    return all(_can_end(each, ending) for each in needed) and all(
        any(_can_end(branch, ending) for branch in union) for union in unions
    )


def _gemini(root):
    for node in nodes(root):
        if not set(node.get("required", ())) <= set(node.get("properties", ())):
            yield "required names an undeclared property"
        if "const" in node:
            yield "const"
    pending = {f"#/$defs/{name}": s for name, s in root.get("$defs", {}).items()}
    ending = set()
    while found := {n for n, s in pending.items() if _can_end(s, ending)} - ending:
        ending |= found
    if pending.keys() - ending:
        yield "reference loop with no exit"


def _ollama(node, kept=frozenset({"type", "properties", "required", "items", "$defs"})):
    """The server keeps `items` and `$defs` whole, and few keywords anywhere else."""
    if isinstance(node, bool):
        yield "boolean schema"
        return
    yield from (f"drops {word}" for word in node.keys() - kept)
    inner = {"type", "description", "enum", "anyOf", "properties", "required", "items"}
    for child in (*node.get("properties", {}).values(), *node.get("anyOf", ())):
        yield from _ollama(child, inner)


_PLAIN_ROOT = _root_without("anyOf", "oneOf", "allOf")
_CHAT = [_PLAIN_ROOT, _root_without("enum", "const", "not"), _arrays_have_items]
_OPENAI_STRICT = [
    _only(
        _STRICT
        | _BOUNDS
        | {"const", "$ref", "$defs", "minLength", "maxLength", "minItems", "maxItems"},
        _HOST_FORMATS | _TIME_FORMATS,
        _LOOKAROUND,
    ),
    _PLAIN_ROOT,
    _arrays_have_items,
    _closed_and_typed,
    _all_required,
    _openai_limits,
    _plain_literals,
]
_ANY_SERVER = [
    _python_compiles,
    _rust_compiles,
    _grammar_parses,
    _required_has_properties,
]
_DEEPSEEK_STRICT = [
    _only(_STRICT | _BOUNDS | {"const", "default"}, _HOST_FORMATS),
    _closed_and_typed,
    _all_required,
    _deepseek_strict,
]
_CLAUDE_STRICT = [
    _only(
        _STRICT | {"const", "default", "$ref", "$defs", "minItems"},
        _HOST_FORMATS | _TIME_FORMATS | {"uri"},
        _LOOKAROUND + r"|\\[1-9kbB]",
    ),
    _closed_and_typed,
    _claude_strict,
]
# The rules that always hold, and those of strict mode.
_RULES = {
    "openai_chat": ([*_CHAT, _python_compiles], _OPENAI_STRICT),
    "openai_responses": ([_python_compiles], _OPENAI_STRICT),
    "compatible": (_CHAT + _ANY_SERVER, _OPENAI_STRICT),
    "deepseek": ([_deepseek_enums, _rust_compiles], _DEEPSEEK_STRICT),
    "mistral": ([_python_compiles], []),
    "anthropic": ([_PLAIN_ROOT, _claude_keys], _CLAUDE_STRICT),
    "bedrock": ([_PLAIN_ROOT, _claude_keys], _CLAUDE_STRICT),
    "gemini": ([_gemini], []),
    "ollama": ([_ollama], []),
}

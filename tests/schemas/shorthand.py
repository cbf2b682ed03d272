"""Short ways to write the schemas of these tests, and to try them."""

import pytest

from ..support import tool

TEXT = {"type": "string"}
WHOLE = {"type": "integer"}
NULLABLE_TEXT = {"type": ["string", "null"]}


def record(properties, *required, **keywords):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return schema | keywords


def closed(properties, *required):
    return record(properties, *required, additionalProperties=False)


def array(items, **keywords):
    return {"type": "array", "items": items, **keywords}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def defining(schema, **definitions):
    return {**schema, "$defs": definitions}


def tools(**schemas):
    return [tool(name, schema) for name, schema in schemas.items()]


def nested(value, depth, *keys):
    for level in range(depth):
        value = {keys[level % len(keys)]: value}
    return value


def problems_of(package, name, arguments):
    with pytest.raises(package.InvalidArguments) as raised:
        package.tools.by_name(name).from_dict(arguments)
    return list(map(str, raised.value.problems))

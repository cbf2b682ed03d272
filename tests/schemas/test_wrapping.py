"""Long lines are wrapped as black would wrap them, and JSON text loses nothing."""

import json
import random

from codegen.render.formatting import fit, format_module
from codegen.render.json_lines import json_lines


def _line(chance):
    def name():
        return "n" * chance.choice([1, 4, 9, 15, 24, 40, 75])

    def text():
        return f'"{name()}{chance.choice(["", ", b", ")", "(", " = "])}"'

    def argument():
        forms = name(), text(), f"{name()}.{name()}", f"(at, {text()})", "512", "()"
        return chance.choice(
            [*forms, f"fields.get({text()}, MISSING)", f"fields[{text()}]"]
        )

    if chance.random() < 0.1:
        return f"from .{name()} import {name()}{chance.choice(['', ' as ' + name()])}"
    target = chance.choice(["", f"{name()} = ", f"fields[{text()}] = "])
    function = chance.choice([name(), f"{name()}.{name()}"])
    arguments = (argument() for _ in range(chance.randint(1, 5)))
    return f"{target}{function}({', '.join(arguments)})"


def test_calls_and_imports_are_wrapped_as_black_wraps_them():
    chance = random.Random(1)
    for _ in range(600):
        line = _line(chance)
        assert fit(line) + "\n" == format_module(line), line


def test_each_property_starts_a_line_whatever_its_strings_hold():
    awkward = {"description": 'a "b":{ c}, \\'}
    schema = {"properties": {"a": awkward, '"},': {"enum": [{}, 1]}}, "required": []}
    assert json_lines(json.dumps(schema, separators=(",", ":"))) == [
        '{"properties":{',
        r'"a":{"description":"a \"b\":{ c}, \\"},',
        r'"\"},":{"enum":[{},',
        "1]}},",
        '"required":[]}',
    ]

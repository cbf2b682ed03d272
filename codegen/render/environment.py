"""Templates: the user's before the built-in ones, with nothing undefined let through."""

import traceback
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from ..diagnostics import Diagnostic, Failure, Place
from ..resources import TEMPLATES
from .formatting import NotPython, fit, format_module
from .literals import LINE_LENGTH, docstring, literal, raw_literal
from .overrides import unused_overrides


class Templates:
    def __init__(
        self, own: Path | None, is_formatted: bool = True, **shared: object
    ) -> None:
        """Every template is given `shared`, beside its own context."""
        built_in = jinja2.FileSystemLoader(TEMPLATES)
        loaders: list[jinja2.BaseLoader] = [
            built_in,
            jinja2.PrefixLoader({"builtin": built_in}),
        ]
        if own:
            # A provider's template may also stand at the top of the user's folder.
            top = jinja2.FileSystemLoader(own, encoding="utf-8-sig")
            loaders[:0] = [top, jinja2.PrefixLoader({"providers": top})]
        self._own = own
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader(loaders),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._environment.filters.update(
            literal=literal,
            raw_literal=raw_literal,
            docstring=docstring,
            fit=fit if is_formatted else _indented,
            black=format_module,
        )
        self._environment.globals.update(
            entry=entry, merge_imports=_merge_imports, **shared
        )

    def check_overrides(self) -> list[Diagnostic]:
        return unused_overrides(self._own, self._environment) if self._own else []

    def render_package(self, name: str, **context: Any) -> str:
        """The built-in ones are in black's style already, which spares it their bulk."""
        name = f"package/{name}.py.jinja"
        is_own = self._own is not None and (self._own / name).is_file()
        return self.render(name, is_own, context)

    def render(self, name: str, needs_black: bool, context: Mapping[str, Any]) -> str:
        try:
            text = self._environment.get_template(name).render(context)
            return format_module(text) if needs_black else text
        except jinja2.TemplateNotFound as error:
            fault = Place(name), f"there is no template {error.name}"
        except jinja2.TemplateSyntaxError as error:
            fault = Place(error.filename or name, error.lineno), str(error.message)
        except NotPython as error:
            fault = Place(name), f"its output is not Python: {error}"
        except Exception as error:  # a template can raise anything
            frames = traceback.extract_tb(error.__traceback__)
            # A built-in template fails only through what the user's did or left out.
            inside = [
                frame
                for frame in frames
                if frame.filename.endswith(".jinja")
                and not Path(frame.filename).is_relative_to(TEMPLATES)
            ]
            place = (
                Place(inside[-1].filename, inside[-1].lineno or 0)
                if inside
                else Place(name)
            )
            fault = place, f"{type(error).__name__}: {error}"
        given = ", ".join(sorted(context)) or "no variables"
        remedy = f"Correct the template. {name} is given {given}."
        raise Failure.of(fault[0], "bad-template", fault[1], remedy)


def _indented(line: str, indent: int = 0) -> str:
    return " " * indent + line


def entry(key: str, values: Sequence[Any], indent: int) -> str:
    """One line of a dict of tuples, or several if it is too long."""
    margin = " " * indent
    line = f"{margin}{literal(key)}: {literal(tuple(values))},"
    if line.isascii() and len(line) <= LINE_LENGTH:
        return line
    parts = "".join(f"{margin}    {literal(value)},\n" for value in values)
    return f"{margin}{literal(key)}: (\n{parts}{margin}),"


def _merge_imports(*groups: Iterable[str] | Mapping[str, Iterable[str]]) -> list[str]:
    """The names of all groups. A dict has lists of them, under keys that are ignored."""
    names: set[str] = set()
    for group in groups:
        names.update(*(group.values() if isinstance(group, Mapping) else [group]))
    return sorted(names, key=lambda name: (not name.isupper(), name))  # as ruff does

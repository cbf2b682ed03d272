"""Finds the templates and blocks of the user's that would change nothing."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import jinja2
from jinja2 import meta, nodes

from ..diagnostics import Diagnostic, Failure, Place
from ..load.typos import suggest
from ..resources import TEMPLATES, files_under

_SUFFIX = ".py.jinja"


def unused_overrides(own: Path, environment: jinja2.Environment) -> list[Diagnostic]:
    """Warnings. Raises Failure for a template that extends itself."""
    names = [path.relative_to(own).as_posix() for path in files_under(own)]
    trees = {}
    for name in names:
        # Rendering reports a broken one, if it is used.
        with contextlib.suppress(jinja2.TemplateError, UnicodeError):
            if name.endswith(".jinja"):
                trees[name] = _parse(name, environment)[1]
    warnings = [
        warning
        for name, tree in trees.items()
        for warning in _unknown_blocks(own / name, tree, environment)
    ]
    included = {n for t in trees.values() for n in meta.find_referenced_templates(t)}
    if None in included:  # a computed name could be any
        return warnings
    wanted = _rendered_names(names)
    for name in names:
        place, base = Place(str(own / name)), name.rpartition("/")[2]
        if {name, f"providers/{name}"} & (wanted | included) or base.startswith("_"):
            continue
        if name.startswith("runtime/"):
            remedy = "The runtime is copied as it is, and cannot be overridden."
        elif name.endswith(".jinja") or name.startswith("package/"):
            remedy = suggest(name, wanted, "Start a helper's name with _.")
        else:
            continue
        message = "this overrides no template, and none includes it"
        warnings.append(Diagnostic(place, "unused-template", message, remedy))
    return warnings


def _rendered_names(own_names: list[str]) -> set[str]:
    profiles = [*TEMPLATES.glob("providers/*.toml"), *map(Path, own_names)]
    return {
        *(f"package/{path.name}" for path in TEMPLATES.glob(f"package/*{_SUFFIX}")),
        *(f"providers/{p.stem}{_SUFFIX}" for p in profiles if p.suffix == ".toml"),
    }


def _parse(name: str, environment: jinja2.Environment) -> tuple[Path, nodes.Template]:
    assert environment.loader
    source, file, _ = environment.loader.get_source(environment, name)
    return Path(str(file)), environment.parse(source)


def _unknown_blocks(
    path: Path, tree: nodes.Template, environment: jinja2.Environment
) -> Iterator[Diagnostic]:
    known: set[str] = set()
    chain, parent = [path], tree
    while extends := parent.find(nodes.Extends):
        if not isinstance(extends.template, nodes.Const):
            return
        name = str(extends.template.value)
        try:
            file, parent = _parse(name, environment)
        except (jinja2.TemplateError, UnicodeError):
            return
        if file in chain:
            place = Place(str(chain[-1]), extends.lineno)
            message = f"it extends {name}, which leads back to this file"
            remedy = f"For the built-in one, extend builtin/{_built_in_name(name)}."
            raise Failure.of(place, "bad-template", message, remedy)
        chain.append(file)
        known.update(block.name for block in parent.find_all(nodes.Block))
    for node in tree.body if len(chain) > 1 else ():
        if isinstance(node, nodes.Block) and node.name not in known:
            message = f"no template that this extends has a block {node.name!r}"
            remedy = suggest(node.name, known, "Remove it, or correct its name.")
            place = Place(str(path), node.lineno)
            yield Diagnostic(place, "unknown-block", message, remedy)


def _built_in_name(name: str) -> str:
    return name if "/" in name else f"providers/{name}"

"""Where `init` has the generated package go, so that the project's wheel ships it."""

import re
from pathlib import Path

from ..settings import PROJECT_FILE, USUAL_OUT, read_table

_SOURCES = "src"


def package_folder(project: Path) -> Path:
    """A path from the project's folder: inside its own package, in a src layout."""
    sources = project / _SOURCES
    if not sources.is_dir():
        return USUAL_OUT
    own = _import_name(project / PROJECT_FILE)
    # The outermost packages come first, also under a namespace such as src/acme/shop.
    files = sorted(sources.glob("*/**/__init__.py"), key=lambda p: (len(p.parts), p))
    found = (file.parent.relative_to(sources) for file in files)
    packages = [path for path in found if all(map(str.isidentifier, path.parts))]
    named = [path for path in packages if own in ("_".join(path.parts), path.name)]
    if own and not named and ((sources / own).is_dir() or not any(sources.iterdir())):
        named = [Path(own)]
    if chosen := named or packages:
        return Path(_SOURCES, chosen[0], USUAL_OUT)
    # With no Python in it, src holds the code of some other language.
    return Path(_SOURCES, USUAL_OUT) if any(sources.glob("*.py")) else USUAL_OUT


def _import_name(file: Path) -> str:
    """The package that build backends look for, given the project's name."""
    table = read_table(file, "project") if file.exists() else None
    name = re.sub(r"[-_.]+", "_", str((table or {}).get("name", ""))).lower()
    return name if name.isidentifier() else ""

"""Where the built-in templates are."""

import functools
import importlib
import sys
from pathlib import Path
from types import ModuleType

PACKAGE = Path(__file__).parent
# A wheel holds them inside the package; a checkout, beside it.
TEMPLATES = PACKAGE / "templates"
if not TEMPLATES.is_dir():
    TEMPLATES = PACKAGE.parent / "templates"


@functools.cache
def runtime_module(name: str) -> ModuleType:
    """A module of the runtime, for where the generator must think just as it does."""
    package = ModuleType("codegen_runtime")
    package.__path__ = [str(TEMPLATES / "runtime")]
    sys.modules.setdefault(package.__name__, package)
    return importlib.import_module(f"{package.__name__}.{name}")

"""Where the built-in templates are."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel holds them inside the package; a checkout, beside it.
TEMPLATES = PACKAGE / "templates"
if not TEMPLATES.is_dir():
    TEMPLATES = PACKAGE.parent / "templates"

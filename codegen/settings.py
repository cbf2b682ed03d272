"""What to build: the command line's options laid over `[tool.codegen]`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    specs: tuple[Path, ...] = ()
    out: Path = Path("generated")
    providers: tuple[str, ...] = ()  # none means all
    templates: Path | None = None
    exclude: tuple[str, ...] = ()
    strict: tuple[str, ...] = ()  # providers whose optional strict mode is wanted

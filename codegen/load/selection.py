"""Which tools a project takes from its specs: `include`, less `exclude`."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from ..diagnostics import Diagnostic, Place
from .typos import suggest


class _Globs:
    def __init__(self, texts: Collection[str]) -> None:
        self._texts = set(texts)
        # Plain names are looked up in the set, since there may be thousands of them.
        self._globs = {text for text in texts if not set("*?[").isdisjoint(text)}

    def __contains__(self, name: str) -> bool:
        return name in self._texts or any(fnmatchcase(name, g) for g in self._globs)

    def unmatched(self, names: Collection[str]) -> set[str]:
        used = {g for g in self._globs if any(fnmatchcase(name, g) for name in names)}
        return self._texts.difference(names, used)


class Selection:
    def __init__(self, exclude: Collection[str], include: Collection[str]) -> None:
        self.excluded = _Globs(exclude)
        self._included = _Globs(include or ["*"])
        self._has_include = bool(include)

    def takes(self, name: str) -> bool:
        """A tool with no name may be one that is wanted, so its faults count."""
        return (not name or name in self._included) and name not in self.excluded

    def faults(self, names: Collection[str], place: Place) -> Iterator[Diagnostic]:
        """A name or glob that matches no tool is probably misspelt."""
        unmatched = {
            "exclude": self.excluded.unmatched(names),
            "include": self._included.unmatched(names) if self._has_include else (),
        }
        for verb, texts in unmatched.items():
            for text in texts:
                remedy = suggest(text, names, f"Remove it from the tools to {verb}.")
                message = f"there is no tool {text!r} to {verb}"
                yield Diagnostic(place, f"unknown-{verb}", message, remedy)

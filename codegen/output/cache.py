"""The products of the last build into a folder, kept in the user's cache folder.

A product is found by a digest of its inputs, and the output is always compared in full,
so the cache can make a build faster but never change its result.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import os
import sys
import zlib
from pathlib import Path

import platformdirs

from ..jobs import Product
from ..resources import PACKAGE, TEMPLATES, files_under
from ..settings import Settings

_KEPT_FILES = 32
_LIBRARIES = ("black", "jinja2", "jsonschema")


class Cache:
    def __init__(self, settings: Settings) -> None:
        self._folder = platformdirs.user_cache_path("toolcall-codegen")
        name = hashlib.sha256(os.fsencode(settings.out.resolve())).hexdigest()[:24]
        self._path = self._folder / f"{name}.json"
        self._stamp = _stamp(settings)
        self.products: dict[str, Product] = {}
        with contextlib.suppress(OSError, ValueError), self._path.open("rb") as file:
            if file.readline().strip() == self._stamp:
                for line in file:
                    checksum, _, entry = line.partition(b" ")
                    if int(checksum) == zlib.crc32(entry):
                        key, fields = json.loads(entry)
                        self.products[key] = Product(**fields)
        self._loaded = set(self.products)

    def save(self) -> None:
        """A cache that cannot be written only costs time."""
        if self.products.keys() == self._loaded:
            return
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            # A new file, so that no line of another build can follow this one's stamp.
            self._path.unlink(missing_ok=True)
            with self._path.open("xb") as file:
                file.write(self._stamp + b"\n")
                for key, product in self.products.items():
                    entry = f"{json.dumps([key, vars(product)])}\n".encode()
                    file.write(b"%d %b" % (zlib.crc32(entry), entry))
            by_age = sorted(self._folder.glob("*.json"), key=os.path.getmtime)
            for old in by_age[:-_KEPT_FILES]:
                old.unlink()


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _stamp(settings: Settings) -> bytes:
    """Stands for all that a product depends on, other than its own job."""
    chosen = repr([settings.providers, settings.strict, settings.runtime]).encode()
    folders = filter(None, (TEMPLATES, settings.templates))
    return _digest(b"\0".join([_generator(), chosen, *map(_contents, folders)]))


@functools.cache
def _generator() -> bytes:
    """Taken once, since a process goes on running the code that it has loaded."""
    versions = [importlib.metadata.version(name) for name in _LIBRARIES]
    return repr([sys.version, versions]).encode() + _contents(PACKAGE)


def _contents(folder: Path) -> bytes:
    parts = []
    for path in files_under(folder):
        with contextlib.suppress(OSError):
            parts += [os.fsencode(path), _digest(path.read_bytes())]
    return b"\0".join(parts)

"""The `codegen` command. Each subcommand is a thin module here."""

import importlib

import click

from .. import __version__

_MODULES = {
    "init": "init",
    "import": "import_",
    "build": "build",
    "explain": "explain",
    "diff": "diff",
    "eval": "evaluate",
}


class _LazyGroup(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = importlib.import_module(
            f".{_MODULES[cmd_name]}", __name__
        ).command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="codegen")
def main() -> None:
    """Compile tool JSON Schemas into typed request builders and reply parsers.

    Start with `codegen init`, edit specs/, run `codegen build`, and import the result.
    Before a commit, `codegen diff` says what your edits break, and `codegen build
    --check` whether the package is up to date.

    In a monorepo, every command takes --project DIR, and build and diff at the root cover
    all members. `codegen init --help` shows how to set that up.

    Exit status: 0 for success, 1 for findings, 2 for wrong usage.
    """

"""The options that several commands share."""

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ..settings import BadSettings, Settings, load_settings
from .workspace import find_members

F = TypeVar("F", bound=Callable[..., Any])

_NO_SPECS = (
    "There are no specs here. Name their files or folders, set specs under "
    "[tool.codegen], or start with codegen init."
)
specs_argument = click.argument(
    "specs", nargs=-1, type=click.Path(exists=True, path_type=Path)
)
project_option = click.option(
    "--project",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Use the project in this folder. Other paths still start from where you are.",
)
format_option = click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="How to print: for people, as JSON, or as GitHub Actions annotations.",
)
_SETTINGS = (
    project_option,
    click.option(
        "--provider",
        "providers",
        metavar="NAME",
        multiple=True,
        help="Only this provider; may be repeated.  [default: all]",
    ),
    click.option(
        "--strict",
        metavar="NAME",
        multiple=True,
        help="Use this provider's optional strict mode; may be repeated.",
    ),
    click.option(
        "--templates",
        metavar="DIR",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="Your own templates and profiles, which add or override providers.",
    ),
    click.option(
        "--include",
        metavar="GLOB",
        multiple=True,
        help="Only the tools whose names match, as in 'order_*'; may be repeated.  [default: all]",
    ),
    click.option(
        "--exclude",
        metavar="GLOB",
        multiple=True,
        help="Leave out the tools whose names match; may be repeated.",
    ),
)


def settings_options(command: F) -> F:
    for option in reversed(_SETTINGS):
        command = option(command)
    return command


def settings_from(*, needs_specs: bool = True, **options: Any) -> Settings:
    """The options over `[tool.codegen]`, or a usage error."""
    try:
        settings = load_settings(**options)
    except BadSettings as error:
        raise click.UsageError(str(error)) from None
    if needs_specs and not settings.specs:
        raise no_specs(settings)
    if settings.templates and not settings.templates.is_dir():
        raise click.UsageError(f"The templates folder {settings.templates} is missing.")
    return settings


def no_specs(settings: Settings) -> click.UsageError:
    if members := members_from(settings.folder):
        names = ", ".join(member.as_posix() for member in members)
        return click.UsageError(
            f"This needs one project, but the workspace's root has no specs. "
            f"Choose a member with --project: {names}."
        )
    return click.UsageError(_NO_SPECS)


def members_from(project: Path | None) -> list[Path]:
    """The members of the workspace, if this is one, or a usage error."""
    try:
        return find_members(project or Path())
    except BadSettings as error:
        raise click.UsageError(str(error)) from None


def require_extra(extra: str, module: str) -> None:
    """A usage error unless the optional dependency is installed."""
    if importlib.util.find_spec(module) is None:
        raise click.UsageError(
            f"This needs the {module} package, from codegen's extra {extra!r}. Run "
            f'pip install "PATH[{extra}]", where PATH is your checkout or wheel of codegen.'
        )

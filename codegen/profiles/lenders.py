"""A preset may send another provider's declarations. That provider is its lender."""

import dataclasses
from collections.abc import Sequence

from ..diagnostics import Failure, Place
from ..settings import Settings
from .profile import Profile, provider_names
from .reading import load_profiles


def load_lenders(settings: Settings, chosen: Sequence[Profile]) -> list[Profile]:
    """The lenders that the chosen providers need, less those that are chosen too."""
    known = {profile.name: profile for profile in chosen}
    for profile in chosen:
        for preset, endpoint in profile.endpoints.items():
            if name := endpoint.declarations:
                place = Place(f"{profile.name}.toml", pointer=f"/presets/{preset}")
                known[name] = _checked(
                    known.get(name) or _load(name, settings), name, place
                )
    return list(known.values())[len(chosen) :]


def described_profiles(settings: Settings, chosen: Sequence[Profile]) -> list[Profile]:
    """The profiles to report on. A preset that the user names stands for its lender."""
    if not settings.providers:
        return list(chosen)
    known = {each.name: each for each in (*chosen, *load_lenders(settings, chosen))}
    meanings = provider_names(chosen)
    names = set()
    for provider, preset in (meanings[name] for name in settings.providers):
        lender = known[provider].presets[preset].declarations if preset else ""
        names.add(lender or provider)
    return [known[name] for name in sorted(names)]


def _load(name: str, settings: Settings) -> Profile | None:
    try:
        return load_profiles(
            dataclasses.replace(settings, providers=(name,), strict=())
        )[0]
    except Failure as failure:
        if failure.diagnostics[0].rule != "unknown-provider":
            raise
    return None


def _checked(lender: Profile | None, name: str, place: Place) -> Profile:
    if lender is None or lender.name != name:
        problem = "is no provider"
    elif lender.strict and (lender.strict.budget or lender.strict.all_or_none):
        problem = "limits the strict tools of a request, which a preset cannot do"
    else:
        return lender
    message = f"takes the declarations of {name!r}, which {problem}"
    raise Failure.of(place, "bad-profile", message)

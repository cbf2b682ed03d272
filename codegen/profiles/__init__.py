"""The facts about each provider, read from its TOML profile."""

from .lenders import described_profiles, load_lenders
from .profile import Dialect, Mode, NameRule, Profile, StrictMode, provider_names
from .reading import load_profiles

__all__ = [
    "Dialect",
    "Mode",
    "NameRule",
    "Profile",
    "StrictMode",
    "described_profiles",
    "load_lenders",
    "load_profiles",
    "provider_names",
]

"""The string formats that are checked. Invalid text gives None or False."""

import datetime
import re
from uuid import UUID

_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_HOUR_MINUTE = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"({_HOUR_MINUTE}):([0-5][0-9]|60)(?:\.[0-9]+)?([Zz]|[+-]{_HOUR_MINUTE})"
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_QUOTED = r'"(?:[ !#-\[\]-~]|\\[ -~])*"'
_LABEL = r"[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"


class _Patterns(dict[str, re.Pattern[str]]):
    """Compiles on first use, so that a format costs nothing until it is checked."""

    def __missing__(self, source: str) -> re.Pattern[str]:
        pattern = self[source] = re.compile(source)
        return pattern


_compiled = _Patterns()
_DATE_TIME = rf"{_DATE}[Tt]{_TIME}"
_UUID = r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_EMAIL = rf"(?:{_ATOM}(?:\.{_ATOM})*|{_QUOTED})@(?:{_LABEL}(?:\.{_LABEL})*|\[([^]]+)\])"


def date(text: str) -> datetime.date | None:
    """An RFC 3339 full-date. Python has no year 0000, so that is refused."""
    if not _compiled[_DATE].fullmatch(text):
        return None
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        return None


def date_time(text: str) -> datetime.datetime | None:
    """An RFC 3339 date-time. Digits past microseconds are cut."""
    match = _compiled[_DATE_TIME].fullmatch(text)
    if not match:
        return None
    try:
        if match[2] != "60":
            return datetime.datetime.fromisoformat(text.upper())
        # Python has no leap second, so it reads as the last instant before it.
        moment = datetime.datetime.fromisoformat(
            f"{text[:10]}T{match[1]}:59.999999{match[3].upper()}"
        )
    except ValueError:
        return None
    offset = moment.utcoffset() or datetime.timedelta()
    utc_minute = moment.hour * 60 + moment.minute - offset.total_seconds() // 60
    return moment if utc_minute % 1440 == 1439 else None


def time(text: str) -> datetime.time | None:
    """An RFC 3339 full-time, which has an offset."""
    moment = date_time("2000-01-01T" + text)
    return moment.timetz() if moment else None


def uuid(text: str) -> UUID | None:
    return UUID(text) if _compiled[_UUID].fullmatch(text) else None


def is_ipv4(text: str) -> bool:
    return _compiled[_IPV4].fullmatch(text) is not None


def is_ipv6(text: str) -> bool:
    from ipaddress import IPv6Address  # slow to import, and rarely needed

    try:
        return IPv6Address(text).scope_id is None
    except ValueError:
        return False


def is_email(text: str) -> bool:
    """An RFC 5321 mailbox."""
    match = _compiled[_EMAIL].fullmatch(text)
    if not match:
        return False
    address = match[1]
    if address is None:
        return True
    return is_ipv6(address[5:]) if address[:5].lower() == "ipv6:" else is_ipv4(address)

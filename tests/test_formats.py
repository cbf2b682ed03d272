"""The format checks that are copied into generated packages."""

import datetime
import json
import runpy
from uuid import UUID

import pytest

from .support import ROOT, corpus

formats = runpy.run_path(str(ROOT / "templates/runtime/checks/formats.py"))
CHECKS = {
    "date": formats["date"],
    "date-time": formats["date_time"],
    "time": formats["time"],
    "uuid": formats["uuid"],
    "ipv4": formats["is_ipv4"],
    "ipv6": formats["is_ipv6"],
    "email": formats["is_email"],
}
UTC = datetime.UTC
EAST = datetime.timezone(datetime.timedelta(hours=8))


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("date", "2028-02-29", datetime.date(2028, 2, 29)),
        ("date", "2027-02-29", None),
        ("date", "20270102", None),
        ("date", "0000-01-01", None),
        (
            "date-time",
            "2027-01-02t03:04:05.5z",
            datetime.datetime(2027, 1, 2, 3, 4, 5, 500000, UTC),
        ),
        (
            "date-time",
            "2017-01-01T07:59:60+08:00",
            datetime.datetime(2017, 1, 1, 7, 59, 59, 999999, EAST),
        ),
        ("date-time", "2016-12-31T23:59:60+08:00", None),
        ("date-time", "2027-01-02T03:04:05", None),
        ("date-time", "2027-01-02 03:04:05Z", None),
        ("time", "00:00:00Z", datetime.time(tzinfo=UTC)),
        ("time", "10:00:00.9999999+08:00", datetime.time(10, 0, 0, 999999, EAST)),
        ("time", "10:00:00Z\n", None),
        ("uuid", "00000000-0000-0000-0000-0000000000Ff", UUID(int=255)),
        ("uuid", "0" * 32, None),
        ("ipv4", "10.0.0.255", True),
        ("ipv4", "10.0.0.01", False),
        ("ipv6", "2001:db8::7", True),
        ("ipv6", "2001:db8::7%1", False),
        ("email", "li.wei+shop@mail-1.example", True),
        ("email", "li@example-", False),
        ("email", "li@" + "a" * 50_000 + "!", False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_text_reads_as_its_value(name, text, value):
    assert CHECKS[name](text) == value


@pytest.mark.parametrize("name", CHECKS)
def test_the_official_suite(name):
    paths = corpus("json-schema-suite/tests").glob(f"*/optional/format/{name}.json")
    groups = [group for path in paths for group in json.loads(path.read_text("utf-8"))]
    cases = [
        c for group in groups for c in group["tests"] if isinstance(c["data"], str)
    ]
    assert cases
    assert [c for c in cases if bool(CHECKS[name](c["data"])) != c["valid"]] == []

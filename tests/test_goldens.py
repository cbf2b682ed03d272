"""The text that the generator writes. Refresh with `python -m tests.goldens`."""

import typing

import pytest

from .goldens import CASES, ERRORS, FOLDER, actual, drift, expected, settings_of
from .support import build_package, type_errors


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: case.relative_to(FOLDER).as_posix()
)
def test_a_case_gives_its_expected_files(case):
    assert actual(case) == expected(case)


def test_the_committed_package_is_current():
    assert [difference.diff() for difference in drift()] == []


def test_every_case_that_builds_also_runs_and_type_checks(tmp_path):
    cases = [case for case in CASES if ERRORS not in expected(case)]
    packages = [
        build_package(tmp_path, case / "specs", **settings_of(case)) for case in cases
    ]
    for package in packages:
        for tool in package.tools.TOOLS:
            typing.get_type_hints(tool)
            with pytest.raises(package.InvalidArguments, match="must be an object"):
                tool.from_dict([])
    assert packages
    assert (
        type_errors("mypy", tmp_path, *(package.__name__ for package in packages)) == []
    )

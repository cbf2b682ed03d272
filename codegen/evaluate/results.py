"""What the models answered, and the JSON Lines file that keeps it."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..load.document import unreadable
from .prices import Usage

FORMAT = 1
_KIND = "codegen-eval-results"
_HEADER = json.dumps({"kind": _KIND, "format": FORMAT}).encode() + b"\n"


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str  # JSON text, unless the call was rejected
    rejection: str | None  # a RejectedCall's kind
    problems: list[tuple[str, str]]  # path and message


@dataclass(frozen=True)
class Answer:
    text: str
    calls: list[Call]
    # Why there is no call to show: the provider kept a bad one, or the turn was cut.
    lost: tuple[str, str] | None  # kind and message
    usage: Usage
    seconds: float

    @property
    def is_faulty(self) -> bool:
        return bool(self.lost) or any(call.rejection for call in self.calls)


@dataclass(frozen=True)
class Turn:
    key: str  # stands for the request, its address and the checks
    model: str  # with `line`, only for whoever reads the file
    line: int
    answers: list[Answer]  # the first try, then the retry if there was one
    error: str | None  # why the turn has no last answer


class Results:
    """Lines are only ever added. For each key, the last one counts."""

    def __init__(self, path: Path) -> None:
        """Raises Failure for a file that is not ours, and leaves it as it is."""
        self.path = path
        self.turns: dict[str, Turn] = {}
        data = path.read_bytes() if path.exists() else b""
        *lines, torn = data.split(b"\n")
        if not _HEADER.startswith(data):
            self._check_header(lines[0] if lines else b"")
        for number, line in enumerate(lines[1:], start=2):
            if line.strip():
                turn = self._read(number, line)
                self.turns[turn.key] = turn
        # Opened now, so that a file we cannot write is known before anything is paid.
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            if torn:
                file.truncate(len(data) - len(torn))
            if not lines:
                file.write(_HEADER)

    def add(self, turn: Turn) -> None:
        self.turns[turn.key] = turn
        with self.path.open("ab") as file:
            file.write(json.dumps(dataclasses.asdict(turn)).encode() + b"\n")

    def _check_header(self, line: bytes) -> None:
        try:
            header = json.loads(line)
            version = header["format"] if header["kind"] == _KIND else None
        except (LookupError, RecursionError, TypeError, ValueError):
            version = None
        if version != FORMAT:
            message = (
                "this is not a file of eval results, so it is left alone"
                if version is None
                else f"these results have format {version}; this version reads {FORMAT}"
            )
            remedy = "Name another file with --results."
            raise unreadable(self.path, 0, "foreign-results", message, remedy)

    def _read(self, number: int, line: bytes) -> Turn:
        try:
            saved = json.loads(line)
            answers = [_answer(**each) for each in saved["answers"]]
            if not (answers or saved["error"]):
                raise ValueError
            return Turn(**{**saved, "key": str(saved["key"]), "answers": answers})
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            message = "this line is not a saved turn"
            remedy = "Delete the line, and its case is asked again."
            raise unreadable(
                self.path, number, "damaged-results", message, remedy
            ) from None


def _answer(text: str, calls: Any, lost: Any, usage: Any, seconds: Any) -> Answer:
    return Answer(
        text,
        [Call(**{**c, "problems": [*map(_pair, c["problems"])]}) for c in calls],
        _pair(lost) if lost else None,
        {name: None if count is None else int(count) for name, count in usage.items()},
        float(seconds),
    )


def _pair(saved: Any) -> tuple[str, str]:
    first, second = map(str, saved)
    return first, second

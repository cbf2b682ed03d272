"""Prove that `re` searches any text for a pattern in time linear in its length.

A backtracking engine tries each way to match in turn, so its time at one position of
the text is the number of ways that lead there. The proof follows all the ways at once,
over every possible text, and fails if they ever become too many. Whatever it cannot
know, such as whether a lookahead holds, it counts as a way. It also fails when it
runs out of effort, so a slow pattern is never passed as linear.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import tree
from .tree import ANY_CHARACTER, Character, Node

# The steps allowed at one position, besides one for each part of the pattern.
_SPARE_STEPS = 64
_SPARE_STEPS_IF_SHORT = 256  # for a pattern that only reads the start of a text
_MAX_COPIES = 64  # a longer repeat is taken to have no end
_MAX_EFFORT = 1_000_000


class _Unproven(Exception):
    """The ways to match, or the effort of following them, passed a limit."""


@dataclass(eq=False)
class _State:
    """A place in the pattern, which may take a character and leads to other places."""

    following: list["_State"] = field(default_factory=list)
    takes: Character | None = None
    is_start: bool = False  # only the start of the text passes it
    # From here the pattern matches, whatever the rest of the text is.
    is_certain: bool = False


def is_linear(pattern: Node) -> bool:
    try:
        _Proof(pattern).run()
    except _Unproven:
        return False
    return True


class _Proof:
    def __init__(self, pattern: Node) -> None:
        self.effort = 0
        self.has_loop = False
        self.takers: dict[Character, list[_State]] = defaultdict(list)
        self.entry = self._states(pattern, _State(is_certain=True))
        self.max_steps = _SPARE_STEPS + tree.size(pattern)
        is_anchored = not self._advance([self.entry], at_start=False)
        if is_anchored and not self.has_loop:
            self.max_steps = _SPARE_STEPS_IF_SHORT + tree.size(pattern)

    def run(self) -> None:
        """Visit every combination of ways that some text leads to."""
        alphabet = self._alphabet()
        pending = [self._advance([self.entry], at_start=True)]
        seen: set[tuple[_State, ...]] = set()
        while pending:
            waiting = pending.pop()
            self._spend(len(alphabet) * len(waiting))
            for takers in alphabet:
                ways = _merged(way.following[0] for way in waiting if way in takers)
                if ways not in seen:
                    seen.add(ways)
                    # A search also starts afresh at every position.
                    pending.append(self._advance([*ways, self.entry], at_start=False))

    def _advance(self, ways: list[_State], at_start: bool) -> list[_State]:
        """Follow each way until it needs a character, and return where they wait."""
        waiting, steps = [], 0
        while ways:
            state = ways.pop()
            steps += 1
            if steps > self.max_steps:
                raise _Unproven
            if state.takes:
                waiting.append(state)
            elif at_start or not state.is_start:
                ways += state.following
        self._spend(steps)
        return waiting

    def _alphabet(self) -> list[set[_State]]:
        """For each kind of character that the pattern tells apart, who takes it."""
        sets = list(self.takers)
        edges: dict[int, set[int]] = defaultdict(set)  # where each set begins or ends
        for number, characters in enumerate(sets):
            for low, high in characters.ranges:
                edges[low] ^= {number}
                edges[high + 1] ^= {number}
        inside: frozenset[int] = frozenset()
        kinds = {inside}
        for point in sorted(edges):
            inside ^= edges[point]
            self._spend(len(inside))
            kinds.add(inside)
        self._spend(sum(len(self.takers[sets[n]]) for kind in kinds for n in kind))
        return [{s for n in kind for s in self.takers[sets[n]]} for kind in kinds]

    def _states(self, node: Node, then: _State, behind: bool = False) -> _State:
        """Make the states that match `node` and go on to `then`; return the first."""
        self._spend(10)
        match node:
            case Character():
                # A lookbehind reads other characters than those ahead, so take any.
                takes = ANY_CHARACTER if behind else node
                self.takers[takes].append(state := _State([then], takes))
                return state
            case tree.Assertion(is_start):
                return _State([then], is_start=is_start and not behind)
            case tree.Lookaround(body, is_behind):
                return _State([self._states(body, _State(), behind or is_behind), then])
            case tree.Sequence(parts):
                for part in reversed(parts):
                    then = self._states(part, then, behind)
                return then
            case tree.Choice(parts):
                return _either([self._states(part, then, behind) for part in parts])
            case tree.Repeat():
                return self._repeat(node, then, behind)

    def _repeat(self, repeat: tree.Repeat, then: _State, behind: bool) -> _State:
        if repeat.least > _MAX_COPIES:  # The count is lost, so leaving may fail.
            then = _State([then])
        if repeat.most > _MAX_COPIES:
            self.has_loop = True
            first = _either([then])
            first.following.append(self._states(repeat.body, first, behind))
        else:
            first = then
            for _ in range(int(repeat.most - repeat.least)):
                first = _either([self._states(repeat.body, first, behind), then])
        for _ in range(int(min(repeat.least, _MAX_COPIES))):
            first = self._states(repeat.body, first, behind)
        return first

    def _spend(self, effort: int) -> None:
        self.effort += effort
        if self.effort > _MAX_EFFORT:
            raise _Unproven


def _either(states: list[_State]) -> _State:
    return _State(states, is_certain=any(state.is_certain for state in states))


def _merged(ways: Iterable[_State]) -> tuple[_State, ...]:
    """The ways in a fixed order, with only one to each state that is certain to match.

    The engine never backtracks out of such a state, so it tries no second way there.
    """
    ways = list(ways)
    certain = {way for way in ways if way.is_certain}
    return tuple(sorted([*certain, *(w for w in ways if not w.is_certain)], key=id))

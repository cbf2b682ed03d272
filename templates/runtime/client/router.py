"""Several models as one: a weighted, sticky choice, with fallback."""

from __future__ import annotations

import contextlib
import hashlib
import math
import os
from collections.abc import Sequence
from typing import Unpack

from ..errors import Error, RequestError, refuse_other_runtime, shorten
from ..json_codec import to_bytes
from ..response.errors import ProviderError, ReplyError
from .model import Model
from .turn import SendOptions, TurnOutput, TurnRequest, layered


class Route:
    """A model, its share of conversations, and options that win over a call's own.

    An option that is None takes the call's away. With a weight of 0,
    it only serves as a fallback.
    """

    def __init__(
        self, model: Model, weight: float = 1, **options: Unpack[SendOptions]
    ) -> None:
        refuse_other_runtime(model)
        if not isinstance(model, Model) or not 0 <= weight < math.inf:
            raise RequestError(
                "a Route takes a model from connect() and a weight from 0"
            )
        self.model = model
        self.weight = weight
        self.options = options


class Router(Model):
    """Pass `key=` with each turn to keep a conversation on one model, in any process.

    When that model's provider is down, the others are tried in the order given.
    """

    def __init__(self, routes: Sequence[Route]) -> None:
        self.routes = tuple(routes)
        refuse_other_runtime(*self.routes)
        if not all(isinstance(r, Route) for r in self.routes) or not any(
            r.weight for r in self.routes
        ):
            raise RequestError(
                "a Router takes Routes, and one must have a weight above 0"
            )
        names = [route.model.name for route in self.routes]
        self.name = " | ".join(names)
        self._labels = [
            f"{name} {names[:n].count(name)}" for n, name in enumerate(names)
        ]

    def route_for(self, key: str) -> Route:
        """By rendezvous hashing: a change of one route moves only keys to or from it."""

        def score(entry: tuple[str, Route]) -> float:
            label, route = entry
            digest = hashlib.sha256(to_bytes(f"{label} {key}")).digest()
            return route.weight / -math.log((int.from_bytes(digest[:6]) + 0.5) / 2**48)

        return max(zip(self._labels, self.routes, strict=True), key=score)[1]

    async def take_turn(self, turn: TurnRequest) -> TurnOutput:
        key = turn.options.get("key")
        first = self.route_for(os.urandom(8).hex() if key is None else key)
        outage: Error | None = None
        for route in (first, *(route for route in self.routes if route is not first)):
            own = turn._replace(options=layered(turn.options, route.options))
            try:
                async with contextlib.aclosing(route.model.take_turn(own)) as steps:
                    async for step in steps:
                        yield step
                return
            except (ProviderError, ReplyError) as error:
                if turn.is_committed or not _is_outage(error):
                    raise
                outage = error
                turn.totals.notes.append(
                    f"{route.model.name} is down: {shorten(str(error), 300)}"
                )
            except RequestError as error:
                if outage is None:
                    raise
                turn.totals.notes.append(f"{route.model.name} cannot stand in: {error}")
        assert outage
        raise outage

    def close(self) -> None:
        for route in self.routes:
            route.model.close()

    async def aclose(self) -> None:
        for route in self.routes:
            await route.model.aclose()


def _is_outage(error: ProviderError | ReplyError) -> bool:
    """As against a fault of the request or the key, which a fallback would hide."""
    if isinstance(error, ReplyError):
        return error.retryable
    status = error.status or 500
    return error.retryable or status >= 500 or status in (402, 429)

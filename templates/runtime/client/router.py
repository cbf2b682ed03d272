"""Several models as one: a weighted, sticky choice, with fallback."""

from __future__ import annotations

import contextlib
import hashlib
import math
import os
import time
from collections.abc import Generator, Sequence
from typing import Unpack

from ..conversation.reply import Reply
from ..errors import Error, RequestError, refuse_other_runtime, shorten
from ..json_codec import to_bytes
from ..response.errors import ProviderError, ReplyError
from .model import Model
from .retries import error_type, log
from .route_health import RouteHealth, is_outage
from .turn import (
    Routing,
    SendOptions,
    TurnOutput,
    TurnRequest,
    checked_deadline,
    layered,
)

PATIENCE = 2.0  # seconds that a route's retries may wait while another route is up
_TIMER_SLACK = 0.02  # a timer may fire this many seconds before its deadline


class Route:
    """A model, its share of conversations, and options that win over a call's own.

    An option set to None removes the call's. A `deadline` bounds this route only, within
    the call's. A route with a weight of 0 serves only as a fallback.
    """

    def __init__(
        self, model: Model, weight: float = 1, **options: Unpack[SendOptions]
    ) -> None:
        refuse_other_runtime(model)
        if not isinstance(model, Model) or not 0 <= weight < math.inf:
            raise RequestError(
                "a Route takes a model from connect() and a weight from 0"
            )
        checked_deadline(options.get("deadline"))
        self.model = model
        self.weight = weight
        self.options = options


class Router(Model):
    """Pass `key=` with each turn to keep a conversation on one model, in any process.

    When that model's provider is down, the others are tried in the order given, and
    later turns skip it until a probe finds it well again.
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
        self._health = {route: RouteHealth() for route in self.routes}
        # A label is hashed with each key. The count tells models of one name apart.
        self._labels = [
            f"{name} {names[:n].count(name)}" for n, name in enumerate(names)
        ]

    def route_for(self, key: str) -> Route:
        """The first choice for a key, whether or not it is up.

        This is rendezvous hashing: changing one route moves keys only to or from it.
        """

        def score(entry: tuple[str, Route]) -> float:
            label, route = entry
            digest = hashlib.sha256(to_bytes(f"{label} {key}")).digest()
            return route.weight / -math.log((int.from_bytes(digest[:6]) + 0.5) / 2**48)

        return max(zip(self._labels, self.routes, strict=True), key=score)[1]

    async def take_turn(self, turn: TurnRequest) -> TurnOutput:
        options = dict(turn.options)
        outer = turn.routing or Routing()  # a Router may itself be a route
        seconds = checked_deadline(options.pop("deadline", None)) or math.inf
        ends_at = min(outer.ends_at, time.monotonic() + seconds)
        key = options.get("key")
        first = self.route_for(os.urandom(8).hex() if key is None else key)
        outage: Error | None = None
        with contextlib.closing(self._candidates(first, turn.totals.notes)) as routes:
            for route, routing in routes:
                routing.ends_at = ends_at
                routing.is_fallback = outer.is_fallback or route is not first
                own = turn._replace(
                    options=layered(options, route.options), routing=routing
                )
                name, health = route.model.name, self._health[route]
                if outage or route is not first:
                    log.warning("falling back to %s", name)
                started = time.monotonic()
                try:
                    async with contextlib.aclosing(route.model.take_turn(own)) as steps:
                        async for step in steps:
                            if isinstance(step, Reply):
                                health.record_answer(started)
                            elif isinstance(step, list):
                                health.record_output(started)
                            yield step
                    return
                except (ProviderError, ReplyError) as error:
                    if not is_outage(error):
                        health.record_answer(started)
                        raise
                    is_late = time.monotonic() >= ends_at - _TIMER_SLACK
                    health.record_outage(error, started, is_late)
                    log.warning("%s is down (%s)", name, error_type(error))
                    if turn.is_committed or is_late:
                        raise
                    # Its traceback would keep the request alive while others are tried.
                    outage = error.with_traceback(None)
                    cause = shorten(str(error), 300)
                    turn.totals.notes.append(f"{name} is down: {cause}")
                except RequestError as error:
                    if route is first:
                        raise
                    log.warning("%s cannot take this request", name)
                    turn.totals.notes.append(f"{name} cannot stand in: {error}")
        assert outage
        raise outage

    def _candidates(
        self, first: Route, notes: list[str]
    ) -> Generator[tuple[Route, Routing], None, None]:
        """The routes to try, until one answers.

        Those that are up come first. Then come those that were skipped as down, or
        whose retries were postponed, and they get their usual retries.
        """
        order = [first, *(route for route in self.routes if route is not first)]
        last_resorts = []
        for position, route in enumerate(order):
            health = self._health[route]
            routing = Routing(health=health)
            with health.admission() as is_admitted:
                if is_admitted:
                    others = order[position + 1 :]
                    if any(self._health[other].is_available for other in others):
                        routing.patience = 0 if health.has_failed else PATIENCE
                    yield route, routing
                elif route is first:
                    notes.append(f"{route.model.name} is down, so others come first")
            if routing.postponed or not is_admitted:
                last_resorts.append((route, routing))
        for route, routing in last_resorts:
            routing.patience = None
            if not routing.postponed or time.monotonic() < routing.postponed.ends_at:
                yield route, routing

    def close(self) -> None:
        for route in self.routes:
            route.model.close()

    async def aclose(self) -> None:
        for route in self.routes:
            await route.model.aclose()

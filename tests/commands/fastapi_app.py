"""An app whose own OpenAPI document is imported."""

import datetime as dt
import uuid
from typing import Annotated, Literal

from fastapi import Body, Cookie, FastAPI, Form, Header, Path, Query
from pydantic import BaseModel, ConfigDict, Field

app = FastAPI(title="Shop", generate_unique_id_function=lambda route: route.name)


class Line(BaseModel):
    sku: Annotated[str, Field(pattern="(?i)^A+B?$")]
    count: Annotated[int, Field(gt=0)] = 1


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")
    id: uuid.UUID
    lines: Annotated[list[Line], Field(max_length=2)]
    note: str | None = None
    due: dt.date | None = None


@app.get("/orders/{shop}")
def list_orders(
    shop: str,
    states: Annotated[list[Literal["open", "paid"]], Query()],
    limit: Annotated[int | None, Query(ge=1, le=10)] = None,
    since: dt.datetime | None = None,
    late: bool = False,
    x_region: Annotated[Literal["eu", "us"] | None, Header()] = None,
    x_api_key: Annotated[str | None, Header()] = None,
    session: Annotated[str | None, Cookie()] = None,
) -> list[Order]:
    return []


@app.put("/orders/{id}")
def replace_order(
    id: Annotated[int, Path(ge=1)], order: Order, note: str = ""
) -> Order:
    return order


@app.post("/lines")
def add_lines(lines: list[Line]) -> int:
    return len(lines)


@app.post("/quotes")
def quote(line: Line, rush: Annotated[bool, Body()] = False):
    return {}


@app.patch("/drafts")
def save_draft(order: Order | None = None):
    return {}


@app.post("/ratings")
def rate(stars: Annotated[int, Form(ge=1, le=5)], text: Annotated[str, Form()] = ""):
    return {}

"""Tools as a team would have them, for `import --python`."""

from __future__ import annotations

import dataclasses
import datetime as dt
import decimal
import enum
import re
import uuid
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Card(BaseModel):
    kind: Literal["card"] = "card"
    last: Annotated[str, Field(pattern=r"^\d+$")]


class Cash(BaseModel):
    kind: Literal["cash"] = "cash"


class Customer(BaseModel):
    """Somebody who buys.

    Attributes:
        name: As on the card.
    """

    model_config = ConfigDict(extra="forbid")
    name: Annotated[str, Field(pattern=r"^\w+$", max_length=4)]
    code: str = Field("ab", pattern="(?i)^ab?$", alias="ref-code")
    note: str | None = None
    referrer: Customer | None = None
    pays: Annotated[Card | Cash, Field(discriminator="kind")] = Cash()


class Coupon(BaseModel):
    model_config = ConfigDict(regex_engine="python-re")
    code: Annotated[str, Field(pattern=r"^\w+$")]
    word: Annotated[str, Field(pattern=re.compile("^ab?$", re.I))] = "a"
    card: Card | None = None
    worth: decimal.Decimal = decimal.Decimal(1)


@dataclasses.dataclass
class Parcel:
    """A box.

    Attributes
    ----------
    size : Size
        By its longest side.

    Notes
    -----
    Keep it dry.
    """

    size: Size
    sides: tuple[int, int] = (1, 1)
    labels: dict[Annotated[str, Field(pattern="^a")], bool] = dataclasses.field(
        default_factory=dict
    )
    counts: dict[int, int] | None = None


class Window(TypedDict, total=False):
    day: dt.date
    at: dt.datetime


def search(
    query: Annotated[str, Field(min_length=1)],
    /,
    limit: Annotated[int, Field(ge=1, le=10)] = 5,
    size: Size | None = None,
    *,
    price: float | None,
) -> list[Card]:
    """Find products.

    Only those in stock.

    Args:
        query: Words to look for.
        size: Leave out for any.

    Note:
        Prices include tax.

    Raises:
        LookupError: If nothing fits.
    """
    return []


def ship(
    order: uuid.UUID, parcels: list[Parcel], window: Window, **flags: bool
) -> None:
    """Send parcels.

    :param order: The order's id.
    """


TOOLS = [search, ship, Customer, Coupon, Parcel, Window]

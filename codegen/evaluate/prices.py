"""What tokens cost, in US dollars. None is "unknown", never "free"."""

import importlib.util
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

Usage: TypeAlias = Mapping[str, int | None]


@dataclass(frozen=True)
class OwnPrice:
    """Per million tokens."""

    input: float
    output: float
    cached: float

    @classmethod
    def parse(cls, text: str) -> "OwnPrice":
        """From `IN/OUT` or `IN/OUT/CACHED`. Raises ValueError."""
        rates = [float(part.strip().removeprefix("$")) for part in text.split("/")]
        if len(rates) not in (2, 3) or not all(0 <= r < math.inf for r in rates):
            raise ValueError(text)
        return cls(*[*rates, rates[0]][:3])

    def cost(self, usage: Usage) -> float:
        cached = usage.get("cached_tokens") or 0
        fresh = max((usage["input_tokens"] or 0) - cached, 0)
        output = usage["output_tokens"] or 0
        return (fresh * self.input + cached * self.cached + output * self.output) / 1e6


@dataclass(frozen=True)
class ListPrice:
    """From the data bundled with genai-prices.

    Looked up by address, since a server of your own does not charge a vendor's price.
    """

    model: str
    url: str

    def cost(self, usage: Usage) -> float | None:
        if not has_price_list():
            return None
        import genai_prices

        try:
            counts = genai_prices.Usage(
                input_tokens=usage["input_tokens"],
                output_tokens=usage["output_tokens"],
                cache_read_tokens=usage.get("cached_tokens"),
                cache_write_tokens=usage.get("cache_write_tokens"),
            )
            price = genai_prices.calc_price(
                counts, self.model, provider_api_url=self.url
            )
        except (LookupError, ValueError):  # not listed, or counts that do not add up
            return None
        return float(price.total_price)


def has_price_list() -> bool:
    return importlib.util.find_spec("genai_prices") is not None

"""From a canonical schema to what one provider takes, with the way back and a report."""

from .declaration import Declared, declare, wire_names, with_answer
from .examples import with_examples
from .report import Lowered
from .tool import lower_tool

__all__ = [
    "Declared",
    "Lowered",
    "declare",
    "lower_tool",
    "wire_names",
    "with_answer",
    "with_examples",
]

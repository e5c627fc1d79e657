"""A JSON Schema 2020-12 validator that reports every violation, with its path and never with the value."""

from .combinators import remembering
from .document import rewritten, without_unknown
from .validator import Validator
from .violation import UnsupportedSchema, Violation

__all__ = ["UnsupportedSchema", "Validator", "Violation", "remembering", "rewritten", "without_unknown"]

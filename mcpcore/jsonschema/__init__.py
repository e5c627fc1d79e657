"""A JSON Schema 2020-12 validator that reports every violation, with its path and never with the value."""

from .validator import Validator
from .violation import UnsupportedSchema, Violation

__all__ = ["UnsupportedSchema", "Validator", "Violation"]

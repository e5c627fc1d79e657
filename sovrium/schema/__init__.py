"""Publishes the model as JSON Schema, with the descriptions and examples that teach it. Validating loads none of it.

`paths` finds the part that a dotted path names, `publishing` writes it out, and `guide` holds the words.
"""

from .paths import UnknownPath
from .publishing import answer, as_text, publish

__all__ = ["UnknownPath", "answer", "as_text", "publish"]

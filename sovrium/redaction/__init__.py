"""Hides a config's secrets. `document` goes by where a value stands, and `text` by what stands around it in a string.

What the model has no place for is hidden too, since it may be a misplaced secret.
"""

from .document import redact, secrets

__all__ = ["redact", "secrets"]

"""Judges a loaded config. `structure` applies the schema, and the other modules check what a schema cannot say.

A cross-check is a function from an `Index` to findings, listed in its module's `CHECKS`. It runs on invalid configs
too, and says nothing where what it needs is unreadable, so that one mistake gives one finding. Nothing here may know
of the database, the history or a running instance.
"""

from .verdict import MAX_FINDINGS, Report, ValidationCache, validate

__all__ = ["MAX_FINDINGS", "Report", "ValidationCache", "validate"]

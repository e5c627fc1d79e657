"""Judges a loaded config. `structure` explains what breaks the model, and the others check what it cannot say.

A cross-check is a function from an `Index` to findings, listed in its module's `CHECKS`. It runs on invalid configs
too, and says nothing where what it needs is unreadable, so that one mistake gives one finding. Nothing here may know
of the database, the history or a running instance.
"""

from .verdict import MAX_FINDINGS, Report, in_order, validate

__all__ = ["MAX_FINDINGS", "Report", "in_order", "validate"]

"""The rules that a config must meet. `structure` applies the schema; the rest are what a schema cannot say.

A cross-check is a function from an `Index` to findings, listed in its module's `CHECKS`. It runs on invalid configs
too, and says nothing where what it needs is unreadable, so that one mistake gives one finding.
"""

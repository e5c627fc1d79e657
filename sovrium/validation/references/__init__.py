"""Checks of what strings refer to: $record.x and its like, {{templates}}, links to pages, and a field's options.

Sovrium takes these as plain text until it runs them, so a wrong one is a notice. Where a reference cannot be judged,
as with the rows of a system endpoint, nothing is said: a false notice costs more than a missed one.
"""

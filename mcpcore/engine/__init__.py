"""One client's conversation: the way from a message to its reply, and where each call runs.

The engine does no I/O and knows no transport. It is handed a `Catalog`, and never sees a `Server`.
"""

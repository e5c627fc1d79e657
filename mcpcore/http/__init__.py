"""Streamable HTTP for both eras: one `Endpoint` without I/O, and two shells around it, `listener` and `asgi`."""

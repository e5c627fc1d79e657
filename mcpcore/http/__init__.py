"""Streamable HTTP, for both eras of the protocol.

`endpoint` decides what each request gets and does no I/O. `listener`, `asgi` and `wsgi` are thin transports on it.
Nothing here knows `Server`, and a server on stdio loads none of it.
"""

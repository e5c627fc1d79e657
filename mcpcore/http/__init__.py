"""Streamable HTTP, for both eras of the protocol.

`endpoint` decides what each request gets and does no I/O. `listener` and `asgi` are thin transports around it.
Nothing here knows `Server`, and a server on stdio loads none of it.
"""

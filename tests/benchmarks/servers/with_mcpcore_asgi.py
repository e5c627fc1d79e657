from registration import register, under_uvicorn

from mcpcore import Server

under_uvicorn(register(Server("bench")).asgi())

from registration import register, under_gunicorn

from mcpcore import Server

under_gunicorn(register(Server("bench")).wsgi())

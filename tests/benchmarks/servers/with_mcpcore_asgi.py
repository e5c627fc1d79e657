import uvicorn
from registration import port, register

from mcpcore import Server

uvicorn.run(register(Server("bench")).asgi(), port=port, log_level="error")

from registration import port, register

from mcpcore import Server

server = register(Server("bench"))
server.serve_http(port) if port else server.serve_stdio()

from mcp.server import MCPServer
from registration import port, register, under_uvicorn

server = register(MCPServer("bench", log_level="ERROR"), structured_output=False)
under_uvicorn(server.streamable_http_app(json_response=True)) if port else server.run()

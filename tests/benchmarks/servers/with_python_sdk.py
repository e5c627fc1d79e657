from mcp.server import MCPServer
from registration import port, register

server = register(MCPServer("bench", log_level="ERROR"), structured_output=False)
server.run("streamable-http", port=port, json_response=True) if port else server.run()

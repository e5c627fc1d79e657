from registration import workload
from turbomcp import TurboMCP, serve_stdio

server = TurboMCP()
for function in workload.TOOLS:
    server.register(function)
serve_stdio(server)

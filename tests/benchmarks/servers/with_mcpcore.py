from registration import port, register, workload

from mcpcore import Server, Tool

server = register(Server("bench"))
for function in getattr(workload, "CONCURRENT", ()):
    server.tools[function.__name__] = Tool(function, concurrent=True)
server.serve_http(port) if port else server.serve_stdio()

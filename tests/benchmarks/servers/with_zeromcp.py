from registration import port, register
from zeromcp import McpServer

server = McpServer("bench")
server.prompt = lambda prompt=server.prompt: prompt
register(server)
if port:
    import signal

    server.serve("127.0.0.1", port)  # only in the background does it use a thread for each connection
    signal.pause()
server.stdio()

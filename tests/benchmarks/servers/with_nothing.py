"""The interpreter's floor: parse a line, call the function, write a line. It checks nothing and is not MCP."""

import json
import sys

from registration import workload

functions = {function.__name__: function for function in workload.TOOLS}
for line in sys.stdin.buffer:
    request = json.loads(line)
    if "id" in request:
        params, result = request["params"], {"tools": []}
        if "name" in params:
            result = {"content": [{"type": "text", "text": functions[params["name"]](**params["arguments"])}]}
        sys.stdout.buffer.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode() + b"\n")
        sys.stdout.buffer.flush()

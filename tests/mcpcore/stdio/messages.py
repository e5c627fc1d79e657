"""Messages for the tests on a pipe."""

import json


def call(request_id, tool, **arguments):
    params = {"name": tool, "arguments": arguments, "_meta": {"progressToken": request_id}}
    return {"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params}


def request(method):
    return {"jsonrpc": "2.0", "id": method, "method": method}


def cancel(request_id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request_id}}


def lines(*messages):
    return b"".join(json.dumps(message).encode() + b"\n" for message in messages)


def text(result):
    return result["content"][0]["text"]

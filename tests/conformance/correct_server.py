"""A small, correct MCP server for both eras. It is written by hand, so that the runner is tested on nothing of ours."""

import json

PREFIX = "io.modelcontextprotocol/"
MODERN = "2026-07-28"
LEGACY = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
INFO = {"name": "correct", "version": "1"}
NUMBER = {"type": "integer"}
ADD = {
    "name": "add",
    "inputSchema": {
        "type": "object",
        "properties": {"a": NUMBER | {"x-mcp-header": "A"}, "b": NUMBER},
        "required": ["a", "b"],
    },
    "outputSchema": {"type": "object", "properties": {"sum": NUMBER}, "required": ["sum"]},
}
PLAIN_TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("wait", "sample")]
LISTS = {
    "resources/list": {"resources": [{"uri": "test://logo", "name": "logo"}]},
    "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "test://{name}", "name": "any"}]},
}
CALLS = [("add", {"a": 1, "b": 2}), ("add", {"a": 1}), ("wait", {}), ("sample", {})]


class Refusal(Exception):
    """Its arguments are a code and, maybe, data."""


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params}


def failure(request, code, data=None):
    error = {"code": code, "message": "Refused"} | ({"data": data} if data else {})
    return {"jsonrpc": "2.0", "error": error} | ({"id": request["id"]} if "id" in request else {})


def success(request, result):
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def is_modern(request):
    return PREFIX + "protocolVersion" in request.get("params", {}).get("_meta", {})


class CorrectServer:
    def __init__(self, versions=(*LEGACY, MODERN), prompts=True):
        self.versions = versions
        self.revision = None
        self.listens = {}
        self.capabilities = {
            "tools": {"listChanged": True},
            "resources": {"listChanged": True, "subscribe": True},
            "logging": {},
        } | ({"prompts": {}, "completions": {}} if prompts else {})

    def answer_line(self, line):
        """The messages that a line of input gives rise to."""
        try:
            value = json.loads(line)
        except ValueError:
            return [failure({}, -32700)]
        if value and isinstance(value, list) and self.revision == "2025-03-26":
            replies = [reply for member in value for reply in self.answer(member)]
            return [replies] if replies else []
        return self.answer(value if isinstance(value, dict) else {})

    def answer(self, request):
        if "result" in request or "error" in request:
            return []
        if not isinstance(request.get("method"), str):
            return [failure(request, -32600)]
        if "id" not in request:
            self.listens.pop(request.get("params", {}).get("requestId"), None)
            return []
        if request.get("params", {}).get("name") == "slow":  # it runs until it is cancelled
            return []
        self.sent = []
        serve = self.serve_modern if is_modern(request) or self.versions == [MODERN] else self.serve_legacy
        try:
            result = serve(request, request["method"], request.get("params", {}))
        except Refusal as refusal:
            return [failure(request, *refusal.args)]
        return json.loads(json.dumps(self.sent + ([] if result is None else [success(request, result)])))

    def serve_legacy(self, request, method, params):
        match method:
            case "initialize":
                spoken = [each for each in LEGACY if each in self.versions]
                self.revision = params["protocolVersion"] if params["protocolVersion"] in spoken else spoken[-1]
                return {"protocolVersion": self.revision, "capabilities": self.capabilities, "serverInfo": INFO}
            case "logging/setLevel" if params["level"] == "loud":
                raise Refusal(-32602)
            case "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe":
                return {}
        return self.serve(request, method, params)

    def serve_modern(self, request, method, params):
        meta = params.get("_meta", {})
        if MODERN not in self.versions:
            raise Refusal(-32601)
        if not is_modern(request) or PREFIX + "clientCapabilities" not in meta or PREFIX + "logLevel" in meta:
            raise Refusal(-32602, {"supported": [MODERN]})
        if meta[PREFIX + "protocolVersion"] != MODERN:
            raise Refusal(-32022, {"supported": [MODERN], "requested": meta[PREFIX + "protocolVersion"]})
        if method == "subscriptions/listen":
            self.listens[request["id"]] = params["notifications"]
            return self.tell(request["id"], "subscriptions/acknowledged", notifications=params["notifications"])
        discovery = {"supportedVersions": [MODERN], "capabilities": self.capabilities}
        result = discovery if method == "server/discover" else self.serve(request, method, params)
        hints = {"ttlMs": 0, "cacheScope": "private"} if method.endswith(("discover", "list", "read")) else {}
        return {"resultType": "complete", "_meta": {PREFIX + "serverInfo": INFO}} | hints | result

    def serve(self, request, method, params):
        if method.startswith(("prompts", "completion")) and "prompts" not in self.capabilities:
            raise Refusal(-32601)
        match method, params:
            case "tools/list", {"cursor": "2"}:
                return {"tools": PLAIN_TOOLS}
            case _, {"cursor": _}:
                raise Refusal(-32602)
            case "tools/list", _:
                return {"tools": [ADD], "nextCursor": "2"}
            case "resources/list" | "resources/templates/list", _:
                return LISTS[method]
            case "prompts/list", _:
                return {"prompts": [{"name": "hello"}, {"name": "ask", "arguments": [{"name": "q", "required": True}]}]}
            case "tools/call", {"name": "add", "arguments": {"a": a, "b": b}}:
                self.announce(request, params["_meta"]["progressToken"])
                return {
                    "content": [{"type": "text", "text": f'{{"sum": {a + b}}}'}],
                    "structuredContent": {"sum": a + b},
                }
            case "tools/call", {"requestState": state} if state != "later":
                raise Refusal(-32602)
            case "tools/call", {"name": "wait"} if is_modern(request):
                return {"resultType": "input_required", "requestState": "later"}
            case "tools/call", {"name": "sample"} if is_modern(request):
                raise Refusal(-32021, {"requiredCapabilities": {"sampling": {}}})
            case "tools/call", {"name": "add" | "wait" | "sample"}:
                return {"content": [{"type": "text", "text": "Cannot"}], "isError": True}
            case "resources/read", {"uri": "test://logo"}:
                return {"contents": [{"uri": "test://logo", "blob": "AAEC"}], "_meta": {PREFIX + "serverInfo": INFO}}
            case "resources/read", _:
                raise Refusal(-32602 if is_modern(request) else -32002)
            case "prompts/get", {"name": "hello"}:
                return {"messages": [{"role": "user", "content": {"type": "text", "text": "Hello"}}]}
            case "completion/complete", {"ref": {"name": "ask"} | {"uri": _}}:
                return {"completion": {"values": ["logo"]}}
        raise Refusal(-32602 if method in ("tools/call", "prompts/get", "completion/complete") else -32601)

    def announce(self, request, token):
        self.sent += [notification("progress", progressToken=token, progress=done) for done in (0, 0.5)]
        if not is_modern(request):
            self.sent += [notification("message", level="alert", data="Adding"), notification("tools/list_changed")]
        for listen in self.listens:
            self.tell(listen, "tools/list_changed")

    def tell(self, listen, method, **params):
        self.sent.append(notification(method, _meta={PREFIX + "subscriptionId": listen}, **params))

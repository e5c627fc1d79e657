"""The correct server, altered in one named way: `python -m tests.conformance.altered_server NAME`.

An alteration sees each request and the messages that the correct server would send, and returns those to send instead.
"""

import itertools
import json
import os
import sys
import time

from tests.conformance.correct_server import (
    ADD,
    LEGACY,
    MODERN,
    PLAIN_TOOLS,
    PREFIX,
    CorrectServer,
    failure,
    is_modern,
    notification,
    success,
)

GONE = object()


class Altered:
    """`also` names the further checks that the same mistake breaks; `eras` is given if it is not all of the check's."""

    def __init__(self, alter=None, also=(), eras=None, read=None, linger=0, **options):
        self.alter = alter or (lambda request, messages: messages)
        self.read = read or (lambda: sys.stdin.buffer)
        self.also, self.eras, self.linger, self.options = also, eras, linger, options

    def serve(self):
        server = CorrectServer(**self.options)
        for line in self.read():
            try:
                request = json.loads(line)
            except ValueError:
                request = {"method": "not JSON"}
            if isinstance(request, list):
                request = {"method": "batch" if request else "empty batch"}
            for message in self.alter(request, server.answer_line(line)):
                os.write(1, message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n")
        time.sleep(self.linger if server.listens else 0)


def on(method, change, having=""):
    """Alter the answer to this method, if the request holds that text."""

    def alter(request, messages):
        chosen = method in (request.get("method"), "*") and having in json.dumps(request)
        return change(request, messages) if chosen else messages

    return alter


def put(path, value):
    """Set or remove what lies at a path, in each message that has its parent."""

    def change(request, messages):
        *parents, last = [int(key) if key.isdigit() else key.replace("~", PREFIX) for key in path.split()]
        for place in messages:
            try:
                for key in parents:
                    place = place[key]
                if value is GONE:
                    del place[last]
                else:
                    place[last] = value
            except (LookupError, TypeError):
                continue
        return messages

    return change


def refuse(code, data=None):
    return lambda request, messages: [failure(request, code, data)]


def give(**result):
    modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    modern["_meta"] = {PREFIX + "serverInfo": {"name": "altered", "version": "1"}}
    return lambda request, messages: [success(request, (modern if is_modern(request) else {}) | result)]


def first(message):
    return lambda request, messages: [message, *messages]


def drop(request, messages):
    return []


def crash(request, messages):
    raise RuntimeError("the server's last words \x1b[2J")


def legacy_only(change):
    return lambda request, messages: messages if is_modern(request) else change(request, messages)


def modern_only(change):
    return lambda request, messages: change(request, messages) if is_modern(request) else messages


def each_of(*alterations):
    def alter(request, messages):
        for alteration in alterations:
            messages = alteration(request, messages)
        return messages

    return alter


def only_first(change):
    changes = [change]
    return lambda request, messages: changes.pop()(request, messages) if changes else messages


def reverse_every_other_time():
    times = []

    def change(request, messages):
        times.append(request)
        messages[0]["result"]["tools"].sort(key=lambda tool: tool["name"], reverse=len(times) % 2)
        return messages

    return change


def overtaken(request, messages):
    """The reply leaves after those to later requests, and is lost if the input ends first."""
    import threading

    timer = threading.Timer(0.05, os.write, [1, b"".join(json.dumps(each).encode() + b"\n" for each in messages)])
    timer.daemon = True
    timer.start()
    return []


def without_params(request, messages):
    return messages if "params" in request else [failure(request, -32602)]


def without_client_info(request, messages):
    return (
        messages
        if PREFIX + "clientInfo" in json.dumps(request) or "error" in messages[0]
        else [failure(request, -32602)]
    )


def lines_in_latin_1():
    return (line.decode("latin-1") for line in sys.stdin.buffer)


def last_line_of_each_read():
    """Only for three pings at once: what else shares a read depends on timing."""
    pending = b""
    while data := os.read(0, 2**16):
        *lines, pending = (pending + data).split(b"\n")
        three_pings = [line[:1] == b"{" and b"ping" in line for line in lines[:3]] == [True] * 3
        yield from lines[-1:] if three_pings else lines


def lines_until_completion():
    for line in sys.stdin.buffer:
        yield line
        if b"ref/resource" in line:
            time.sleep(600)


def without_capabilities(request, messages):
    served = give(supportedVersions=[MODERN], capabilities={})
    return messages if "clientCapabilities" in json.dumps(request) else served(request, messages)


def answer_cancelled(request, messages):
    return [failure({"id": request["params"]["requestId"]}, -32603)]


def answer_after_the_cancellation():
    owed = []

    def alter(request, messages):
        if "slow" in json.dumps(request):
            owed.extend(give(content=[])(request, messages))
            return []
        return [*messages, owed.pop()] if owed and messages else messages

    return alter


def answer_slowly(request, messages):
    time.sleep(0.6)
    return give(content=[])(request, messages)


def only_june(request, messages):
    wanted = request["params"]["protocolVersion"] == "2025-06-18"
    return messages if wanted else [failure(request, -32602, {"supported": ["2025-06-18"]})]


def tool(path, value):
    return on("tools/list", put(f"result tools 0 {path}", value))


def call(change, having='"b": 2'):
    return on("tools/call", change, having)


MISSING = "no-such"
MARKED = {"type": "string", "x-mcp-header": "B"}
LOG = notification("message", level="debug", data="Chatter")
ROOTS = {"jsonrpc": "2.0", "id": "r", "method": "roots/list"}

# For each check, a server that breaks its rule.
FAULTS = {
    "speaks-mcp": Altered(on("*", refuse(-32601), '"id"')),
    "stdout-purity": Altered(on("tools/list", first(b"Listing tools\n"))),
    "message-shape": Altered(on("resources/list", put("jsonrpc", "1.0"))),
    "error-shape": Altered(on("conformance/no-such-method", put("error message", GONE))),
    "answered": Altered(on("prompts/get", crash)),
    "one-reply": Altered(on("resources/list", lambda request, messages: messages * 2)),
    "notification-silence": Altered(on("notifications/conformance/unknown", refuse(-32601))),
    "id-echo": Altered(on("*", put("id", "0"), '"id": 0')),
    "utf-8": Altered(read=lines_in_latin_1, also=["answered", "one-reply"]),
    "framing": Altered(read=last_line_of_each_read, also=["answered"], eras=["legacy"], versions=LEGACY),
    "meta-keys": Altered(on("resources/read", put("result _meta 1st.example/key", 1))),
    "unknown-method": Altered(on("conformance/no-such-method", refuse(-32602))),
    "invalid-request": Altered(on(1, refuse(-32601))),
    "parse-error": Altered(on("not JSON", drop)),
    "survives-bad-lines": Altered(on("not JSON", crash), also=["parse-error"]),
    "exit-at-eof": Altered(linger=600, eras=["modern"]),
    "initialize-result": Altered(on("initialize", put("result serverInfo version", GONE))),
    "version-echo": Altered(on("initialize", put("result protocolVersion", "2025-06-18"), "2025-11-25")),
    "counter-offer": Altered(on("initialize", put("result protocolVersion", "1999-01-01"), "1999-01-01")),
    "newest-offer": Altered(on("initialize", put("result protocolVersion", "2024-11-05"), "1999-01-01")),
    "ping": Altered(on("ping", legacy_only(give(pong=True)))),
    "batch": Altered(on("batch", refuse(-32600))),
    "empty-batch": Altered(on("empty batch", drop)),
    "discover": Altered(on("server/discover", put("result supportedVersions", ["2030-01-01"]))),
    "discover-optional": Altered(on("tools/list", modern_only(only_first(refuse(-32600))))),
    "envelope-required": Altered(on("server/discover", without_capabilities)),
    "client-info-optional": Altered(on("server/discover", without_client_info)),
    "unserved-version": Altered(on("*", put("error data supported", []), "1999-01-01")),
    "handshake-refusal": Altered(on("initialize", refuse(-32601)), versions=[MODERN]),
    "removed-methods": Altered(on("resources/subscribe", give())),
    "result-type": Altered(on("prompts/get", put("result resultType", GONE))),
    "server-info": Altered(on("prompts/get", put("result _meta", GONE))),
    "cache-hints": Altered(on("resources/read", put("result ttlMs", -1))),
    "cache-scope": Altered(on("tools/list", put("result cacheScope", "public"), "cursor")),
    "input-required": Altered(call(put("result requestState", GONE), "wait")),
    "tampered-state": Altered(call(give(content=[]), "requestState")),
    "missing-capability": Altered(call(put("result inputRequests", {"where": {"method": "roots/list"}}), "wait")),
    "no-server-requests": Altered(call(modern_only(first(ROOTS)))),
    "reserved-codes": Altered(call(refuse(-32042), "sample")),
    "retired-codes": Altered(call(refuse(-32001), "sample")),
    "tools-list": Altered(tool("description", None)),
    "list-without-params": Altered(on("tools/list", without_params)),
    "tool-schemas": Altered(tool("inputSchema properties b type", "int")),
    "tool-names": Altered(on("tools/list", put("result tools", [ADD, *PLAIN_TOOLS]), '"cursor": "2"')),
    "tool-order": Altered(on("tools/list", reverse_every_other_time(), '"cursor": "2"')),
    "header-marks": Altered(tool("inputSchema properties b x-mcp-header", "a")),
    "unknown-tool": Altered(call(give(content=[], isError=True), MISSING)),
    "tool-result": Altered(call(put("result content 0 text", 3))),
    "input-validation": Altered(
        call(each_of(put("result isError", GONE), put("result structuredContent", {"sum": 1})), '{"a": 1}')
    ),
    "output-schema": Altered(call(put("result structuredContent sum", "3"))),
    "structured-as-text": Altered(call(put("result content", []))),
    "declared-served": Altered(on("completion/complete", refuse(-32601), '"ask"')),
    "served-declared": Altered(
        on("prompts/list", give(prompts=[{"name": "hidden"}])), also=["undeclared-refused"], prompts=False
    ),
    "undeclared-refused": Altered(on("prompts/list", give(prompts=[])), prompts=False),
    "pages-advance": Altered(on("tools/list", put("result nextCursor", "2"))),
    "bad-cursor": Altered(on("prompts/list", give(prompts=[]), "cursor")),
    "resources-list": Altered(on("resources/list", put("result resources 0 name", GONE))),
    "templates-list": Altered(on("resources/templates/list", put("result resourceTemplates 0 uriTemplate", GONE))),
    "resource-contents": Altered(on("resources/read", put("result contents 0 blob", "b'\\x00'"))),
    "unknown-resource": Altered(on("resources/read", refuse(-32603), MISSING)),
    "no-empty-contents": Altered(on("resources/read", give(contents=[]), MISSING), also=["unknown-resource"]),
    "prompts-list": Altered(on("prompts/list", put("result nextCursor", None))),
    "prompt-messages": Altered(on("prompts/get", put("result messages 0 role", "system"))),
    "bad-prompt": Altered(on("prompts/get", give(messages=[]), '"ask"')),
    "completion": Altered(on("completion/complete", put("result completion values", ["x"] * 101))),
    "bad-completion": Altered(on("completion/complete", give(completion={"values": []}), MISSING)),
    "notification-shape": Altered(call(put("params total", "all"))),
    "negotiated-only": Altered(call(legacy_only(first(ROOTS)))),
    "logging-declared": Altered(on("initialize", put("result capabilities logging", GONE)), eras=["legacy"]),
    "log-threshold": Altered(call(legacy_only(first(LOG)))),
    "log-opt-in": Altered(call(modern_only(first(LOG)))),
    "bad-log-level": Altered(on("*", refuse(-32603), "loud")),
    "progress-token": Altered(call(lambda request, messages: [messages[0], *messages[2:], messages[1]])),
    "progress-rises": Altered(call(put("params progress", 1))),
    "listen-served": Altered(on("subscriptions/listen", refuse(-32601))),
    "listen-acknowledged": Altered(on("subscriptions/listen", put("params notifications promptsListChanged", True))),
    "listen-filter": Altered(call(put("params _meta ~subscriptionId", GONE))),
    "listen-cancelled": Altered(on("notifications/cancelled", answer_cancelled, "listen")),
    "server-cancellation": Altered(call(first(notification("cancelled", requestId=1)))),
    "call-cancelled": Altered(answer_after_the_cancellation()),
    "cancellation-heard": Altered(call(answer_slowly, "slow")),
}

# What the specification allows, however unusual.
LIBERTIES = {
    "nothing altered": Altered(),
    "fewer capabilities": Altered(prompts=False),
    "modern only": Altered(versions=[MODERN]),
    "legacy only": Altered(versions=LEGACY),
    "oldest revision only": Altered(versions=LEGACY[:1]),
    "silent to modern requests": Altered(
        each_of(on("server/discover", drop), on("tools/list", modern_only(drop)), on("ping", give())), versions=LEGACY
    ),
    "crashes on discovery": Altered(on("server/discover", crash), versions=LEGACY),
    "refuses other versions with a list": Altered(on("initialize", only_june)),
    "replies out of order": Altered(each_of(on("conformance/no-such-method", overtaken), on("not JSON", overtaken))),
    "null for an unreadable id": Altered(on("not JSON", put("id", None))),
    "no id for an invalid request": Altered(on(1, put("id", GONE))),
    "answers a batch line by line": Altered(
        on("batch", lambda request, messages: [reply for batch in messages for reply in batch])
    ),
    "pings the client": Altered(call(legacy_only(first({"jsonrpc": "2.0", "id": 1, "method": "ping"})))),
    "unknown members and notifications": Altered(
        on("tools/list", each_of(put("result extra", None), first(notification("acme/hello"))))
    ),
    "ends a listen with a cancellation": Altered(
        call(modern_only(first(notification("cancelled", requestId="open listen"))))
    ),
    "a mark in a default, and an argument named like one": Altered(
        tool("inputSchema properties x-mcp-header", {"type": "object", "default": MARKED})
    ),
    "no templates": Altered(on("resources/templates/list", refuse(-32601))),
    "a backend that is down": Altered(on("resources/read", refuse(-32603), "logo")),
    "CRLF and blank lines": Altered(
        on("*", lambda request, messages: [json.dumps(each).encode() + b"\r\n\r\n" for each in messages])
    ),
    "noisy stderr": Altered(on("tools/list", lambda request, messages: os.write(2, b"log " * 2**18) and messages)),
}

UNREACHABLE = {
    "a mark on the root": Altered(tool("inputSchema x-mcp-header", "B")),
    "a mark under items": Altered(tool("inputSchema properties c", {"items": MARKED})),
    "a mark under anyOf": Altered(tool("inputSchema anyOf", [{"properties": {"c": MARKED}}])),
    "a mark under $defs": Altered(tool("inputSchema $defs", {"default": MARKED})),
}

MISHAPS = UNREACHABLE | {
    "the oldest revision completes anything": Altered(
        on("completion/complete", give(completion={"values": []}), MISSING), versions=LEGACY[:1]
    ),
    "lingers": Altered(read=lambda: itertools.chain(sys.stdin.buffer, map(time.sleep, [600])), versions=LEGACY),
    "crashes on initialize": Altered(on("initialize", crash)),
    "a huge resource": Altered(on("resources/read", lambda request, _: give(contents=["x" * 2**25])(request, _))),
    "logs at any level": Altered(
        on("server/discover", each_of(give(supportedVersions=[MODERN], capabilities={}), first(LOG)), "loud")
    ),
    "concurrent, and stops at a bad line": Altered(
        each_of(on("ping", overtaken, "caf"), on(1, lambda request, messages: os._exit(1))), versions=LEGACY
    ),
    "hangs before a call": Altered(read=lines_until_completion, versions=LEGACY),
}


def scrambling(seed):
    """Puts a value of any type anywhere inside each result, error and params."""
    import random

    choose = random.Random(seed).choice

    def scramble(value):
        keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
        if not keys or choose(range(6)) == 0:
            return choose([None, True, -1, 1e308, "", "\ud800", [], [[]], [None], {}, {"name": {}}])
        key = choose(keys)
        value[key] = scramble(value[key])
        return value

    def alter(request, messages):
        for message in messages:
            for part in {"result", "error", "params"}.intersection(message if isinstance(message, dict) else ()):
                message[part] = scramble(message[part])
        return messages

    return Altered(alter)


if __name__ == "__main__":
    name = sys.argv[1]
    (scrambling(name) if name.isdigit() else (FAULTS | LIBERTIES | MISHAPS)[name]).serve()

"""A client in the same process, for the tests of a server. Messages go as JSON, by every transport's path."""

from __future__ import annotations

import json
from collections.abc import Callable
from itertools import count
from queue import SimpleQueue
from typing import Any

from jsonrpc_stdio import Outlet, RpcError

from .engine.runner import Runner
from .engine.session import Session
from .features.results import as_plain_json
from .protocol.request import Sender
from .protocol.revisions import CAPABILITIES_KEY, LEGACY, LOG_LEVEL_KEY, MODERN, VERSION_KEY
from .server import Server

__all__ = ["Client", "RpcError"]

Json = dict[str, Any]
Responder = Callable[[Json], Json]


class Client:
    """Each method returns a result as it is on the wire, or raises `RpcError`.

    `elicit`, `sample` and `roots` answer the server's questions: params in, result out. Progress, logs and changes
    collect in `notifications`.
    """

    def __init__(
        self,
        server: Server,
        *,
        version: str = MODERN.version,
        principal: object = None,
        elicit: Responder | None = None,
        sample: Responder | None = None,
        roots: Responder | None = None,
    ) -> None:
        self.notifications: list[Json] = []
        self._version = version
        self._principal = principal
        self._responders = {"elicitation": elicit, "sampling": sample, "roots": roots}
        modes: Json = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
        self._capabilities = {name: modes[name] for name, responder in self._responders.items() if responder}
        self._ids = count(1)
        self._inbox = _Inbox(self.notifications)
        self._session = Session(server._catalog, Runner(), self._inbox)
        if version in LEGACY:
            info = {"name": "mcpcore.testing", "version": "0"}
            self.hello = self.request(
                "initialize", protocolVersion=version, capabilities=self._capabilities, clientInfo=info
            )
            self._send(method="notifications/initialized")
        else:
            self.hello = self.request("server/discover")
            if server._catalog.notifies:
                self._listen({f"{name}ListChanged": True for name in ("tools", "prompts", "resources")})

    def subscribe(self, uri: str) -> None:
        if self._version in LEGACY:
            self.request("resources/subscribe", uri=uri)
        else:
            self._listen({"resourceSubscriptions": [uri]})

    def list_tools(self) -> list[Json]:
        page = self.request("tools/list")
        tools: list[Json] = page["tools"]
        while "nextCursor" in page:
            page = self.request("tools/list", cursor=page["nextCursor"])
            tools += page["tools"]
        return tools

    def call(self, tool: str, /, **arguments: object) -> Json:
        return self.request("tools/call", name=tool, arguments=arguments)

    def read(self, uri: str) -> Json:
        return self.request("resources/read", uri=uri)

    def prompt(self, prompt: str, /, **arguments: str) -> Json:
        return self.request("prompts/get", name=prompt, arguments=arguments)

    def request(self, method: str, /, **params: Any) -> Json:
        result = self.request_once(method, **params)
        while result.get("resultType") == "input_required":
            answers = {key: self._respond(question) for key, question in result["inputRequests"].items()}
            result = self.request_once(
                method, **params | {"inputResponses": answers, "requestState": result["requestState"]}
            )
        return result

    def request_once(self, method: str, /, **params: Any) -> Json:
        """As `request`, but an `input_required` result is returned instead of being answered."""
        self._send_request(method, params)
        while "method" in (message := self._inbox.messages.get()):
            self._send(id=message["id"], result=self._respond(message))
        if "error" in message:
            raise RpcError(**message["error"])
        result: Json = message["result"]
        return result

    def _listen(self, wanted: Json) -> None:
        self._send_request("subscriptions/listen", {"notifications": wanted})
        self.notifications.pop()  # the acknowledgement

    def _send_request(self, method: str, params: Json) -> None:
        request_id = next(self._ids)
        meta: Json = {"progressToken": request_id}
        if self._version not in LEGACY:
            meta |= {VERSION_KEY: self._version, CAPABILITIES_KEY: self._capabilities, LOG_LEVEL_KEY: "debug"}
        self._send(id=request_id, method=method, params={"_meta": meta, **params})

    def _respond(self, question: Json) -> Json:
        responder = self._responders[question["method"].partition("/")[0]]
        assert responder, "the server asked for a capability that was not declared"
        return responder(question["params"])

    def _send(self, **message: object) -> None:
        self._session.dispatch(as_plain_json({"jsonrpc": "2.0", **message}), self._inbox, Sender(self._principal))


class _Inbox(Outlet):
    def __init__(self, notifications: list[Json]) -> None:
        self.messages: SimpleQueue[Json] = SimpleQueue()
        self._notifications = notifications

    def finish(self, encoded: str | None, error: RpcError | None = None) -> None:
        if encoded:
            message = json.loads(encoded)
            (self.messages.put if "id" in message else self._notifications.append)(message)

    send = finish

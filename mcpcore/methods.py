"""The requests that a client can make, and the function that answers each."""

from __future__ import annotations

from jsonrpc_stdio import INVALID_PARAMS, RpcError

from .revisions import LEGACY, MODERN, NEWEST_LEGACY, check_log_level

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from jsonrpc_stdio.peer import Answer

    from .feature import Feature
    from .request import Request
    from .table import Table


def initialize(request: Request) -> str:
    # An unknown version gets a counter-offer, not an error.
    revision = request.revision = LEGACY.get(request.param("protocolVersion", str), NEWEST_LEGACY)
    request.session.client_capabilities = request.param("capabilities", dict, {})
    request.session.revision = revision
    info = request.server.describe(revision)
    return request.complete({"protocolVersion": revision.version, **_introduction(request), "serverInfo": info})


def discover(request: Request) -> str:
    return request.cacheable({"supportedVersions": [MODERN.version], **_introduction(request)})


def _introduction(request: Request) -> dict[str, Any]:
    server, trim = request.server, request.revision.trim
    return trim({"capabilities": trim(server.capabilities()), "instructions": server.instructions})


def set_log_level(request: Request) -> str:
    check_log_level(request.params.get("level"))
    request.session.log_level = request.params["level"]
    return request.complete({})


def call_tool(request: Request) -> Answer:
    tool = request.server.tools.find(request.param("name", str), request)
    return _run(request, tool, request.param("arguments", dict, {}))


def get_prompt(request: Request) -> Answer:
    prompt = request.server.prompts.find(request.param("name", str), request)
    return _run(request, prompt, request.param("arguments", dict, {}))


def read_resource(request: Request) -> Answer:
    from .resource import locate

    return _run(request, *locate(request, request.param("uri", str)))


def _run(request: Request, feature: Feature, arguments: dict[str, Any]) -> Answer:
    if feature.is_plain and request.session.runner.free:
        try:
            return feature.run(request, arguments)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # `sys.exit` in a tool must not end the server
            return feature.fail(request, error)
    from .call import Call

    return lambda reply: Call(request, feature, arguments, reply).start()


def _list(request: Request, key: str, table: Table, wanted: Callable[[str], bool] = bool) -> str:
    features = table.visible_to(request.principal)
    names = list(filter(wanted, features))
    cursor = request.param("cursor", str, "0")
    if not (cursor.isdecimal() and len(cursor) < 10 and int(cursor) <= len(names)):
        raise RpcError(INVALID_PARAMS, "Unknown cursor")
    start, end = int(cursor), int(cursor) + request.server.page_size
    result: dict[str, Any] = {key: [features[name].describe(name, request.revision) for name in names[start:end]]}
    if end < len(names):
        result["nextCursor"] = str(end)
    return request.cacheable(result)


def list_resources(request: Request) -> str:
    return _list(request, "resources", request.server.resources, lambda uri: "{" not in uri)


def list_templates(request: Request) -> str:
    return _list(request, "resourceTemplates", request.server.resources, lambda uri: "{" in uri)


def _errand(module: str, name: str) -> Callable[[Request], Answer]:
    """A handler whose module loads only if a client calls it. It calls the author's code, so it runs as that does."""

    def handler(request: Request) -> Answer:
        from .errand import Errand

        work = getattr(__import__(module, globals(), level=1), name)
        return _run(request, Errand(lambda: work(request)), {})

    return handler


METHODS: dict[str, Callable[[Request], Answer]] = {
    "initialize": initialize,
    "server/discover": discover,
    "ping": lambda request: request.complete({}),
    "logging/setLevel": set_log_level,
    "tools/list": lambda request: _list(request, "tools", request.server.tools),
    "tools/call": call_tool,
    "prompts/list": lambda request: _list(request, "prompts", request.server.prompts),
    "prompts/get": get_prompt,
    "resources/list": list_resources,
    "resources/templates/list": list_templates,
    "resources/read": read_resource,
    "resources/subscribe": _errand("subscriptions", "subscribe"),
    "resources/unsubscribe": _errand("subscriptions", "unsubscribe"),
    "subscriptions/listen": _errand("subscriptions", "listen"),
    "completion/complete": _errand("completion", "complete"),
}
LEGACY_ONLY = {"initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}
MODERN_ONLY = {"server/discover", "subscriptions/listen"}
# A server that does not declare the capability does not have the method.
NEEDS_CAPABILITY = {
    **dict.fromkeys(("prompts/list", "prompts/get"), "prompts"),
    **dict.fromkeys(("resources/list", "resources/templates/list", "resources/read"), "resources"),
    **dict.fromkeys(("resources/subscribe", "resources/unsubscribe"), "resources.subscribe"),
    "logging/setLevel": "logging",
    "completion/complete": "completions",
}

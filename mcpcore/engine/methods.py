"""The requests that a client can make, and the function that answers each."""

from __future__ import annotations

from functools import partial

from jsonrpc_stdio import INVALID_PARAMS, RpcError

from ..protocol.revisions import LEGACY, MODERN, NEWEST_LEGACY, check_log_level
from .session import Method

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from jsonrpc_stdio.peer import Answer

    from ..features.feature import Feature
    from ..protocol.request import Request
    from .session import Handler, Session


def initialize(session: Session, request: Request) -> str:
    # An unknown version gets a counter-offer, not an error.
    revision = request.revision = LEGACY.get(request.param("protocolVersion", str), NEWEST_LEGACY)
    session.client.capabilities = request.param("capabilities", dict, {})
    session.client.info = request.params.get("clientInfo")
    session.revision = revision
    info = request.server.describe(revision)
    return request.encode_result(
        {"protocolVersion": revision.version, **_introduction(session, request), "serverInfo": info}
    )


def discover(session: Session, request: Request) -> str:
    return request.encode_cacheable({"supportedVersions": [MODERN.version], **_introduction(session, request)})


def _introduction(session: Session, request: Request) -> dict[str, Any]:
    catalog, trim = session.catalog, request.revision.trim
    modern = request.revision.modern
    extensions = {name: it for name, (it, modern_only) in catalog.extensions.items() if modern or not modern_only}
    capabilities = trim({**catalog.capabilities(), "extensions": extensions or None})
    return trim({"capabilities": capabilities, "instructions": catalog.instructions})


def set_log_level(session: Session, request: Request) -> str:
    check_log_level(request.params.get("level"))
    session.client.log_level = request.params["level"]
    return request.encode_result({})


def call_tool(session: Session, request: Request) -> Answer:
    name, arguments = request.params.get("name"), request.params.get("arguments")
    if type(name) is not str or type(arguments) is not dict:
        name, arguments = request.param("name", str), request.param("arguments", dict, {})
    return run_feature(session, request, session.catalog.tools.find(name, request), arguments)


def get_prompt(session: Session, request: Request) -> Answer:
    prompt = session.catalog.prompts.find(request.param("name", str), request)
    return run_feature(session, request, prompt, request.param("arguments", dict, {}))


def read_resource(session: Session, request: Request) -> Answer:
    from ..features.resource import find_resource

    found = find_resource(session.catalog.resources.features, request.param("uri", str), request)
    return run_feature(session, request, *found)


def run_feature(session: Session, request: Request, feature: Feature, arguments: dict[str, Any]) -> Answer:
    """Runs a tool, a resource or a prompt where it belongs: in its turn, on the pool or on the loop."""
    request.feature, request.arguments = feature, arguments
    concurrent = session.catalog.concurrent if feature.concurrent is None else feature.concurrent
    if concurrent and session.runner.inline and not feature.timeout:
        concurrent = False
    if feature.is_plain and not concurrent:
        return run_guarded(session, request, _call_function)
    from .call import FeatureCall

    return partial(FeatureCall.answer, session, request, concurrent=concurrent)


def _call_function(session: Session, request: Request) -> str:
    feature: Feature = request.feature
    value = feature.function(**feature.bind_arguments(request, request.arguments, session.catalog.guard))
    return feature.to_result(request, value)


def run_guarded(session: Session, request: Request, handler: Handler) -> Answer:
    """Runs a handler that calls the author's plain code: at once if the runner is free, or else in its turn."""
    if around := session.catalog.around:
        handler = partial(around.run, handler)
    if not session.runner.free:
        from .call import Call

        return partial(Call.answer, session, request, handler=handler)
    outcome: Answer | BaseException = session.runner.run_now(handler, session, request)
    if type(outcome) is str and not request.cancelled:
        return outcome
    if isinstance(outcome, KeyboardInterrupt):
        raise outcome
    if request.cancelled:
        return lambda reply: reply.finish(None)
    return session.answer_error(request, outcome) if isinstance(outcome, BaseException) else outcome


def _list(session: Session, request: Request, key: str, features: dict[str, Any]) -> str:
    names = list(features)
    cursor = request.param("cursor", str, "0")
    if not (cursor.isdecimal() and len(cursor) < 10 and int(cursor) <= len(names)):
        raise RpcError(INVALID_PARAMS, "Unknown cursor")
    start, end = int(cursor), int(cursor) + session.catalog.page_size
    result: dict[str, Any] = {key: [features[name].describe(name, request.revision) for name in names[start:end]]}
    if end < len(names):
        result["nextCursor"] = str(end)
    return request.encode_cacheable(result)


def list_resources(session: Session, request: Request) -> Answer:
    visible = session.catalog.resources.visible_to(request.principal)
    resources = {uri: each for uri, each in visible.items() if "{" not in uri or each.lists_files}
    if not any(each.lists_files for each in resources.values()):
        return _list(session, request, "resources", resources)
    from ..features.folder import list_with_files

    return run_guarded(session, request, lambda session, request: list_with_files(session.catalog, request, resources))


def list_templates(session: Session, request: Request) -> str:
    resources = session.catalog.resources.visible_to(request.principal)
    return _list(session, request, "resourceTemplates", {uri: each for uri, each in resources.items() if "{" in uri})


def subscribe(session: Session, request: Request) -> Answer:
    from . import subscriptions

    return run_guarded(session, request, subscriptions.subscribe)


def listen(session: Session, request: Request) -> Answer:
    from . import subscriptions

    return run_guarded(session, request, subscriptions.listen)


def complete(session: Session, request: Request) -> Answer:
    from . import completion

    return run_guarded(session, request, completion.complete)


def initialized(session: Session, request: Request) -> None:
    if session.catalog.notifies and session.revision not in (None, MODERN):
        from .subscriptions import standing_subscription

        standing_subscription(session)


def cancelled(session: Session, request: Request) -> None:
    if isinstance(request_id := request.params.get("requestId"), int | str):
        session.cancel(request_id)


def ping(session: Session, request: Request) -> str:
    return request.encode_result({})


def list_tools(session: Session, request: Request) -> str:
    return _list(session, request, "tools", session.catalog.tools.visible_to(request.principal))


def list_prompts(session: Session, request: Request) -> str:
    return _list(session, request, "prompts", session.catalog.prompts.visible_to(request.principal))


METHODS = {
    "initialize": Method(initialize, modern=False),
    "server/discover": Method(discover, legacy=False),
    "ping": Method(ping, modern=False),
    "logging/setLevel": Method(set_log_level, modern=False, capability="logging"),
    "tools/list": Method(list_tools),
    "tools/call": Method(call_tool),
    "prompts/list": Method(list_prompts, capability="prompts"),
    "prompts/get": Method(get_prompt, capability="prompts"),
    "resources/list": Method(list_resources, capability="resources"),
    "resources/templates/list": Method(list_templates, capability="resources"),
    "resources/read": Method(read_resource, capability="resources"),
    "resources/subscribe": Method(subscribe, modern=False, capability="resources.subscribe"),
    "resources/unsubscribe": Method(subscribe, modern=False, capability="resources.subscribe"),
    "subscriptions/listen": Method(listen, legacy=False),
    "completion/complete": Method(complete, capability="completions"),
    "notifications/initialized": Method(initialized, notification=True),
    "notifications/cancelled": Method(cancelled, notification=True),
}

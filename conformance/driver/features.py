"""The scenario that uses what the server offers. It only reads, except for the calls that the user named."""

import re
from collections.abc import Sequence
from typing import Any

from conformance.driver.session import ENVELOPE, Session
from conformance.protocol import ACKNOWLEDGED, CAPABILITIES_KEY, LISTS, LOG_LEVEL_KEY, MISSING_CAPABILITY
from conformance.record import Record
from conformance.transcript import Exchange
from conformance.values import Object, as_list, as_object, dig

Call = tuple[str, Object]

MAX_PAGES = 100
SAMPLE_SIZE = 5  # resources read, and prompts got
LOG_THRESHOLD = "error"
MISSING_NAME = "conformance-no-such-name"
MISSING_URI = "conformance://no-such-resource"
CHANGE_FILTERS = {"tools": "toolsListChanged", "prompts": "promptsListChanged", "resources": "resourcesListChanged"}

# Answers that commit the user to nothing.
ANSWERS: dict[str, Object] = {
    "elicitation/create": {"action": "decline"},
    "sampling/createMessage": {"role": "assistant", "content": {"type": "text", "text": "No."}, "model": "conformance"},
    "roots/list": {"roots": []},
}
ANSWERING: Object = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}


def feature_scenario(session: Session, record: Record, calls: Sequence[Call]) -> None:
    _list_everything(session, record)
    if session.modern:
        _open_listens(session, record)
    elif record.declares("logging"):
        session.request("logging/setLevel", {"level": LOG_THRESHOLD})

    uris = _strings(record.listed("resources/list"), "uri")[:SAMPLE_SIZE]
    for uri in uris:
        _request_with_progress(session, "resources/read", {"uri": uri})
    if uris and not session.modern and dig(record.capabilities, "resources", "subscribe"):
        session.request("resources/subscribe", {"uri": uris[0]})
        session.request("resources/unsubscribe", {"uri": uris[0]})
    plain_prompts = [prompt for prompt in record.listed("prompts/list") if not _needs_arguments(prompt)]
    for name in _strings(plain_prompts, "name")[:SAMPLE_SIZE]:
        _request_with_progress(session, "prompts/get", {"name": name})
    _complete(session, record)
    for name, arguments in calls:
        call = _request_with_progress(session, "tools/call", {"name": name, "arguments": arguments})
        if session.modern:
            _retry_with_altered_state(session, call)

    for listen in record.labelled("cancelled listen"):
        session.catch_up("subscriptions/listen")
        if listen.reply is None:
            listen.cancelled = True
            session.notify("notifications/cancelled", requestId=listen.request["id"])


def cancel_call(session: Session, name: str, arguments: Object) -> None:
    """Start a call, cancel it, and give the server half of the timeout to answer it all the same."""
    call = session.send("tools/call", {"name": name, "arguments": arguments}, "cancelled call")
    call.optional = True
    session.notify("notifications/cancelled", requestId=call.request["id"])
    later = session.send(session.cheap_method, label="after a cancellation")
    session.read_until(lambda: bool(call.reply or later.reply), session.grace)
    call.cancelled = call.reply is None  # a prompt reply may have crossed the cancellation
    session.wait(lambda: later.reply is not None, "any reply after a cancellation")
    session.read_until(lambda: call.reply is not None, session.timeout / 2)


def _retry_with_altered_state(session: Session, call: Exchange) -> None:
    params = call.param() | {"_meta": ENVELOPE | {CAPABILITIES_KEY: ANSWERING}}
    if call.code == MISSING_CAPABILITY:
        call = session.request("tools/call", params, "able to answer")
    if isinstance(state := call.result.get("requestState"), str):
        questions = as_object(call.result.get("inputRequests"))
        answers = {key: ANSWERS.get(str(dig(question, "method")), {}) for key, question in questions.items()}
        # The last character of Base64 has unused bits, so the first one is changed.
        altered = ("B" if state.startswith("A") else "A") + state[1:]
        session.request("tools/call", params | {"inputResponses": answers, "requestState": altered}, "altered state")


def send_invalid_requests(session: Session, record: Record) -> None:
    """Send well-formed requests that the server should refuse."""
    for method in LISTS:
        if record.completed(method):
            session.request(method, {"cursor": "conformance: no such cursor"}, "bad cursor")
    if record.declares("tools"):
        session.request("tools/call", {"name": MISSING_NAME, "arguments": {}}, "unknown tool")
        session.probe("tools/call", {"arguments": {}}, "no tool name")
    if record.declares("resources"):
        session.request("resources/read", {"uri": MISSING_URI}, "unknown resource")
    if record.declares("prompts"):
        session.request("prompts/get", {"name": MISSING_NAME}, "unknown prompt")
        for name in _strings(list(filter(_needs_arguments, record.listed("prompts/list"))), "name")[:1]:
            session.request("prompts/get", {"name": name, "arguments": {}}, "missing argument")
    if record.declares("prompts") and record.declares("completions"):
        _request_completion(session, {"type": "ref/prompt", "name": MISSING_NAME}, "any", "unknown reference")
    if record.declares("logging") and session.modern:
        session.probe("server/discover", {"_meta": ENVELOPE | {LOG_LEVEL_KEY: "loud"}}, "unknown level")
    elif record.declares("logging"):
        session.probe("logging/setLevel", {"level": "loud"}, "unknown level")


def _list_everything(session: Session, record: Record) -> None:
    for method in LISTS:
        if record.declares(method.partition("/")[0]):
            _walk_pages(session, method, None)
        else:
            session.probe(method, label="undeclared")
    if record.declares("tools"):
        _walk_pages(session, "tools/list", {}, "listed again")


def _walk_pages(session: Session, method: str, params: Object | None, label: str = "") -> None:
    seen = set()
    for _ in range(MAX_PAGES):
        cursor = session.request(method, params, label).result.get("nextCursor")
        if not isinstance(cursor, str) or cursor in seen:
            return
        seen.add(cursor)
        params = {"cursor": cursor}


def _open_listens(session: Session, record: Record) -> None:
    """Two at once: one for a single kind, to cancel, and one for all kinds, still open when the input ends."""
    kinds = [kind for feature, kind in CHANGE_FILTERS.items() if dig(record.capabilities, feature, "listChanged")]
    if kinds:
        _open_listen(session, kinds[:1], "cancelled listen")
        _open_listen(session, kinds, "open listen")


def _open_listen(session: Session, kinds: list[str], label: str) -> None:
    listen = session.send("subscriptions/listen", {"notifications": dict.fromkeys(kinds, True)}, label, label)
    listen.optional = True
    messages = session.transcript.messages

    def acknowledged() -> bool:
        return len(messages) > listen.sent_at and messages[-1].get("method") == ACKNOWLEDGED

    session.wait(lambda: listen.reply is not None or acknowledged(), "subscriptions/listen to be acknowledged")


def _complete(session: Session, record: Record) -> None:
    """Complete the first argument of one prompt, and the first variable of one template."""
    label = "" if record.declares("completions") else "undeclared"
    for prompt in record.listed("prompts/list"):
        if names := _strings(as_list(dig(prompt, "arguments")), "name"):
            _request_completion(session, {"type": "ref/prompt", "name": dig(prompt, "name")}, names[0], label)
            break
    for template in _strings(record.listed("resources/templates/list"), "uriTemplate"):
        if variable := re.search(r"\{[+#./;?&]?(\w+)", template):
            _request_completion(session, {"type": "ref/resource", "uri": template}, variable[1], label)
            break


def _request_completion(session: Session, reference: Object, argument: str, label: str) -> None:
    send = session.probe if label == "undeclared" else session.request
    send("completion/complete", {"ref": reference, "argument": {"name": argument, "value": ""}}, label)


def _request_with_progress(session: Session, method: str, params: Object) -> Exchange:
    token = {"progressToken": f"progress-{len(session.transcript.exchanges)}"}
    return session.request(method, params | {"_meta": ENVELOPE | token if session.modern else token})


def _needs_arguments(prompt: Any) -> bool:
    return any(dig(argument, "required") for argument in as_list(dig(prompt, "arguments")))


def _strings(items: list[Any], key: str) -> list[str]:
    return [item[key] for item in items if isinstance(dig(item, key), str)]

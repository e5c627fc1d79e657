"""What a server sends of its own accord: logs, progress, changes and requests."""

from conformance.checks.check import ADVICE, Before, Checks, Violations, evidence
from conformance.checks.schemas import schemas
from conformance.checks.validator import TYPES, mismatch
from conformance.protocol import (
    ACKNOWLEDGED,
    INVALID_PARAMS,
    LEGACY,
    LOG_LEVELS,
    METHOD_NOT_FOUND,
    MODERN,
    SUBSCRIPTION_KEY,
)
from conformance.record import Record
from conformance.transcript import Exchange
from conformance.values import Object, as_object, dig, quote

LOG, PROGRESS, UPDATED = "notifications/message", "notifications/progress", "notifications/resources/updated"
# Each change notification: the capability and flag that announce it, and the filter key that asks for it.
CHANGES = {
    "notifications/tools/list_changed": ("tools", "listChanged", "toolsListChanged"),
    "notifications/prompts/list_changed": ("prompts", "listChanged", "promptsListChanged"),
    "notifications/resources/list_changed": ("resources", "listChanged", "resourcesListChanged"),
    UPDATED: ("resources", "subscribe", "resourceSubscriptions"),
}
CLIENT_FEATURES = ("roots/list", "sampling/createMessage", "elicitation/create")
LOGGING = "MCP logging"
PROGRESSING = "MCP progress"
CANCELLATION = "MCP cancellation"

checks = Checks()


def _listens(record: Record) -> list[Exchange]:
    return evidence(record.labelled("cancelled listen", "open listen"), "the server declares no listChanged")


def _subscription(message: Object) -> object:
    return dig(message, "params", "_meta", SUBSCRIPTION_KEY)


def _progress(record: Record) -> list[tuple[int, Object]]:
    return evidence(record.notifications(PROGRESS), "the server sent no progress")


@checks.add("notification-shape", "MUST", "MCP schema, ServerNotification", "A notification has well-formed params")
def _notification_shape(record: Record) -> Violations:
    for _, message in evidence(record.notifications(LOG, PROGRESS, UPDATED, ACKNOWLEDGED), "the server sent none"):
        method = message["method"]
        yield mismatch(message.get("params"), schemas(record.main.revision)[method], f"{method}: params")


@checks.add(
    "negotiated-only",
    "MUST",
    "MCP lifecycle, operation",
    "Only negotiated capabilities are used",
    since="2025-06-18",
    until=LEGACY[-1],
)
def _negotiated_only(record: Record) -> Violations:
    for _, message in record.notifications(*CLIENT_FEATURES):
        yield f"sent {message['method']} to a client that declared nothing"
    for _, message in record.notifications(*CHANGES):
        capability, flag, _ = CHANGES[message["method"]]
        if not dig(record.capabilities, capability, flag):
            yield f"sent {message['method']} without declaring {capability}.{flag}"


@checks.add("logging-declared", "MUST", LOGGING, "A server that logs declares the capability")
def _logging_declared(record: Record) -> Violations:
    _, first = evidence(record.notifications(LOG), "the server sent no logs")[0]
    if not record.declares("logging"):
        yield f"logged {quote(first.get('params'))}"


@checks.add("log-threshold", "SHOULD", LOGGING, "Nothing below the level that was set is logged", until=LEGACY[-1])
def _log_threshold(record: Record) -> Violations:
    for setting in evidence(record.completed("logging/setLevel")):
        quieter = LOG_LEVELS[: LOG_LEVELS.index(setting.param("level"))]
        for at, message in record.notifications(LOG):
            if not setting.open_at(at) and dig(message, "params", "level") in quieter:
                yield f"at the level {setting.param('level')}, logged {quote(message['params'])}"


@checks.add("log-opt-in", "MUST", "MCP schema, RequestMetaObject", "Nothing is logged without a logLevel", since=MODERN)
def _log_opt_in(record: Record) -> Violations:
    opted_in = record.labelled("unknown level")  # to take that level is only to break `bad-log-level`
    for at, message in record.notifications(LOG):
        if not any(each.sent_at <= at and each.open_at(at) for each in opted_in):
            yield f"logged {quote(message.get('params'))}"


checks.add_refusal(
    "bad-log-level", "SHOULD", LOGGING, "An unknown level gets -32602", INVALID_PARAMS, ["unknown level"]
)


@checks.add("progress-token", "MUST", PROGRESSING, "Progress names the token of a request that is still running")
def _progress_token(record: Record) -> Violations:
    owners = {quote(token): each for each in record.main.exchanges if (token := each.param("_meta", "progressToken"))}
    for at, message in _progress(record):
        token = quote(dig(message, "params", "progressToken"))
        if token not in owners:
            yield f"no request gave the token {token}"
        elif not owners[token].open_at(at):
            yield f"progress came after the reply to {owners[token].method}"


@checks.add("progress-rises", "MUST", PROGRESSING, "Progress rises with each notification")
def _progress_rises(record: Record) -> Violations:
    latest: dict[str, float] = {}
    for _, message in _progress(record):
        token, value = quote(dig(message, "params", "progressToken")), dig(message, "params", "progress")
        if TYPES["number"](value):
            if token in latest and value <= latest[token]:
                yield f"{quote(value)} followed {quote(latest[token])}"
            latest[token] = value


@checks.add("listen-served", "SHOULD", "MCP schema, ServerCapabilities", "listChanged can be listened to", since=MODERN)
def _listen_served(record: Record) -> Violations:
    return (str(listen) for listen in _listens(record) if listen.code == METHOD_NOT_FOUND)


@checks.add(
    "listen-acknowledged",
    "MUST",
    "MCP schema, SubscriptionsAcknowledgedNotification",
    "A listen is first acknowledged, with no more than it asked for",
    since=MODERN,
)
def _listen_acknowledged(record: Record) -> Violations:
    for listen in evidence((each for each in _listens(record) if each.code is None), "the server refused to listen"):
        first = next((each for each in record.main.messages if _subscription(each) == listen.request["id"]), None)
        granted = as_object(dig(first, "params", "notifications"))
        if first is None:
            yield "no acknowledgement has the id of the listen"
        elif first.get("method") != ACKNOWLEDGED:
            yield f"the first message was {quote(first)}"
        elif extra := [kind for kind in granted if granted[kind] and not listen.param("notifications", kind)]:
            yield f"granted {quote(extra)} unasked"


@checks.add(
    "listen-filter",
    "MUST",
    "MCP schema, SubscriptionFilter",
    "A change carries the id of a listen that asked for it",
    since=MODERN,
)
def _listen_filter(record: Record) -> Violations:
    listens = record.labelled("cancelled listen", "open listen")
    for _, message in evidence(record.notifications(*CHANGES), "the server announced no change"):
        *_, kind = CHANGES[message["method"]]
        if _subscription(message) not in [each.request["id"] for each in listens if each.param("notifications", kind)]:
            yield f"sent {quote(message)}"


@checks.add("listen-cancelled", "SHOULD", CANCELLATION, "A cancelled listen gets no reply", MODERN)
def _listen_cancelled(record: Record) -> Violations:
    # Only a SHOULD: from outside, a reply that crossed the cancellation looks like one that ignored it.
    return (str(listen) for listen in evidence(each for each in _listens(record) if each.cancelled) if listen.reply)


@checks.add("server-cancellation", "MUST", CANCELLATION, "A server cancels only a listen (legacy: its own request)")
def _server_cancellation(record: Record) -> Violations:
    if record.main.revision == MODERN:
        allowed = [each.request["id"] for each in record.exchanges if each.method == "subscriptions/listen"]
    else:
        allowed = [each["id"] for each in record.main.messages if "method" in each and "id" in each]
    for _, message in record.notifications("notifications/cancelled"):
        if dig(message, "params", "requestId") not in allowed:
            yield f"sent {quote(message)}"


def _cancelled_calls(record: Record) -> list[tuple[Exchange, Exchange]]:
    """Each call that was cancelled while it ran, with the request that followed the cancellation."""
    pairs = zip(record.labelled("cancelled call"), record.labelled("after a cancellation"), strict=False)
    return evidence((pair for pair in pairs if pair[0].cancelled), "no --cancel names a call that takes long enough")


@checks.add(
    "call-cancelled",
    "MUST",
    CANCELLATION,
    "Once a cancellation has been read, the call gets no reply",
    before=Before(MODERN, "SHOULD", CANCELLATION),
)
def _call_cancelled(record: Record) -> Violations:
    # The reply to the later request proves that the server had read the cancellation.
    for call, later in _cancelled_calls(record):
        if call.replied_at is not None and not later.open_at(call.replied_at):
            yield str(call)


@checks.add("cancellation-heard", "advice", ADVICE, "A cancellation is read while the call still runs")
def _cancellation_heard(record: Record) -> Violations:
    for call, later in _cancelled_calls(record):
        if call.replied_at is not None and later.open_at(call.replied_at):
            yield str(call)

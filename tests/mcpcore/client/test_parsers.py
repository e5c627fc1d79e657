"""Whatever a server sends, the client gives a result or one of its own errors."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpcore.client import ProtocolError
from mcpcore.client.discovery import parse_challenge
from tests.mcpcore.client.memory import NEXT, OK, URL, read_events, read_oauth, read_replies, read_responses
from tests.mcpcore.client.support import DISCOVERY, HANDSHAKE

# An exception on one of the client's threads is a fault too.
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode().replace(b'"ID"', b"ID") + b"\n"


def reply(id="ID", **result):
    return line(id=id, result=result)


def listening(**wanted):
    meta = {"io.modelcontextprotocol/subscriptionId": "ID"}
    return line(method="notifications/subscriptions/acknowledged", params={"_meta": meta, "notifications": wanted})


def chunked(*chunks):
    body = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in (*chunks, b""))
    return b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n" + body


SCHEMA = {"type": "object", "properties": {"a": {"type": "integer", "x-mcp-header": "A", "default": 1}}}
TOOL = {"name": "add", "inputSchema": SCHEMA, "outputSchema": {"$ref": "#/$defs/it", "$defs": {"it": SCHEMA}}}
QUESTION = {"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": SCHEMA}}
PROGRESS = line(method="notifications/progress", params={"progressToken": "ID", "progress": 1, "total": 2})
SUM = {"content": [], "structuredContent": {"a": 1}}
MODERN_REPLIES = NEXT.join(
    [
        reply(**DISCOVERY | {"capabilities": {"tools": {"listChanged": True}}}),
        listening(toolsListChanged=True),
        reply(tools=[], nextCursor="page-2"),
        reply(tools=[TOOL]),
        PROGRESS + reply(resultType="input_required", requestState="state", inputRequests={"q": QUESTION}),
        reply(resultType="task", taskId="t", status="working"),
        reply(status="input_required", inputRequests={"r": QUESTION}, pollIntervalMs=10),
        reply(),
        reply(status="completed", result=SUM),
        reply(completion={"values": ["Ada"]}),
        listening(resourceSubscriptions=["a://b"]),
    ]
)
LEGACY_REPLIES = NEXT.join(
    [
        line(id="ID", error={"code": -32022, "message": "No", "data": {"supported": ["2025-11-25"]}}),
        reply(**HANDSHAKE),
        line(id="p", method="ping") + reply(tools=[TOOL]),
        line(id="q", **QUESTION) + line(method="notifications/cancelled", params={"requestId": "q"}) + reply(**SUM),
        reply(completion={"values": ["Ada"]}),
        reply(),
    ]
)
STREAM = chunked(b": hello\r\nid: 1\nretry: 10\n\n", b"event: message\ndata: " + reply(2, contents=[]) + b"\n")
MODERN_RESPONSES = NEXT.join(
    [b"HTTP/1.1 307 Moved\r\nlocation: https://mcp.test:443/b?c\r\n\r\n", OK + reply(1, **DISCOVERY), STREAM]
)
LEGACY_RESPONSES = NEXT.join(
    [
        b"HTTP/1.1 400 Bad\r\ncontent-length: 2\r\n\r\nNo",
        b"HTTP/1.1 200 OK\r\nmcp-session-id: one\r\n\r\n" + reply(2, **HANDSHAKE),
        OK,
        chunked(b"id: 1\nretry: 10\n\n"),
        chunked(b"data: " + reply(3, contents=[]) + b"\n"),
    ]
)
OLDER_RESPONSES = NEXT.join([b"HTTP/1.1 405 No\r\n\r\n"] * 2 + [chunked(b"event: endpoint\ndata: /post?a\n\n"), OK])
CHALLENGE = b'Basic realm="a\\"b", Bearer scope="read", resource_metadata="https://mcp.test/about"'
ISSUER = "https://login.test"
DOCUMENTS = [
    {"resource": URL, "authorization_servers": [ISSUER], "scopes_supported": ["all"]},
    {"issuer": ISSUER, "code_challenge_methods_supported": ["S256"], "scopes_supported": ["offline_access"]}
    | {f"{name}_endpoint": f"{ISSUER}/{name}" for name in ("authorization", "token", "registration")},
    {"client_id": "me", "client_secret": "s3cret", "token_endpoint_auth_method": "client_secret_basic"},
    {"access_token": "first", "token_type": "Bearer", "expires_in": 0, "refresh_token": "again"},
    {"access_token": "second"},
]
SIGN_IN = NEXT.join([CHALLENGE, *(json.dumps(document).encode() for document in DOCUMENTS)])

ODD = [
    *rb'null true 0 -1 1.5 1e999 "" [] {} [[]] [1e999] {"a":{}} "\ud800" ["\ud800"] "a\nb" "\u0000"'.split(),
    *rb'"https://a..test" "https://[" "https://a.test:x" "https://a.test/#b" "https://\u00e9.test/\u00e9"'.split(),
    *(b"9" * 400, b"-" + b"f" * 20, b"\r", b"\n", b"\r\n ", b"\0", b"\xff", b"[" * 900 + b"]" * 900),
]


def damage(data, edits):
    """Puts each edit's bytes in place of a JSON value, or of a word."""
    for is_value, place, new in edits:
        text = data.decode("latin-1")
        if spots := list(re.finditer(r'(?<=": )|(?<=\[)' if is_value else r"\w+", text)):
            start, end = spots[place % len(spots)].span()
            with suppress(ValueError, RecursionError):
                end = json.JSONDecoder().raw_decode(text, start)[1] if is_value else end
            data = data[:start] + new + data[end:]
    return data


def damaged(*samples):
    edit = st.tuples(st.booleans(), st.integers(0, 255), st.sampled_from(ODD) | st.binary(max_size=8))
    return st.builds(damage, st.sampled_from(samples), st.lists(edit, min_size=1, max_size=3))


def test_the_samples_are_read_to_their_end_while_they_are_whole():
    for replies in (MODERN_REPLIES, LEGACY_REPLIES):
        assert read_replies(replies) == [None, [TOOL], SUM, ["Ada"], True, None]
    for responses in (MODERN_RESPONSES, LEGACY_RESPONSES):
        assert read_responses(responses, timeout=30) == {"contents": []}
    assert read_oauth(SIGN_IN) == "second"


@given(damaged(MODERN_REPLIES, LEGACY_REPLIES), st.booleans())
def test_damaged_replies_give_results_or_the_clients_errors(data, is_http):
    _, tools, result, values, agreed, _ = read_replies(data, is_http)
    for outcome, kind in ((tools, list), (result, dict), (values, list), (agreed, bool)):
        assert isinstance(outcome, kind | Exception)


@given(damaged(MODERN_RESPONSES, LEGACY_RESPONSES, OLDER_RESPONSES))
def test_damaged_http_responses_give_a_result_or_one_of_the_clients_errors(data):
    assert isinstance(read_responses(data), dict | None)


@given(damaged(STREAM))
def test_a_damaged_event_stream_gives_only_whole_events(data):
    assert all(kind and content.strip() for kind, content in read_events(data) or ())


@given(
    st.lists(st.lists(st.text("a: é\u2028\x85").map(lambda it: f"x{it}".encode()), min_size=1, max_size=3), max_size=3),
    st.sampled_from([b"\n", b"\r", b"\r\n"]),
    st.integers(1, 9),
)
def test_events_are_the_same_with_any_line_ending_and_chunk_size(events, ending, size):
    body = b"".join(b"".join(b"data: " + part + ending for part in event) + ending for event in events)
    chunks = [body[at : at + size] for at in range(0, len(body), size)]
    assert read_events(chunked(*chunks)) == [(b"message", b"\n".join(event)) for event in events]


@given(damaged(SIGN_IN, SIGN_IN.replace(b'scope="read", ', b"")))
def test_damaged_oauth_documents_give_a_token_that_fits_a_header_or_none(data):
    assert re.fullmatch("[!-~]*", read_oauth(data) or "")


@given(st.dictionaries(st.text("ab_", min_size=1), st.text('a ,="\\é')), st.text('aB ,="\\\t'))
def test_a_challenge_gives_back_its_parameters_and_junk_gives_none(parameters, junk):
    written = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in parameters.items())
    assert parse_challenge(f'Basic a="Bearer b=c", Bearer {written}, Other a=b') == parameters
    assert parse_challenge(junk) == {}


@pytest.mark.parametrize(("value", "step"), [(b'"page-2"', 1), (b'"state"', 2)])
def test_a_value_that_cannot_be_sent_back_is_a_protocol_error(value, step):
    error = read_replies(MODERN_REPLIES.replace(value, b"1e999"))[step]
    assert isinstance(error, ProtocolError)
    assert "cannot be sent back" in str(error)


def test_a_default_that_cannot_be_sent_back_is_left_out():
    assert read_replies(MODERN_REPLIES.replace(b'"default": 1', b'"default": 1e999'))[2] == SUM


@pytest.mark.parametrize(("depth", "kind"), [(190, list), (201, ProtocolError), (5000, ProtocolError)])
def test_a_reply_may_be_nested_only_so_deep(depth, kind):
    assert isinstance(read_replies(MODERN_REPLIES.replace(b'"A"', b"[" * depth + b"]" * depth), False)[1], kind)


@pytest.mark.parametrize("kind", [b"text/event-stream", b"application/json"])
def test_a_chunk_of_a_huge_negative_size_is_a_lost_connection(kind):
    response = chunked().replace(b"text/event-stream", kind).replace(b"\n0\r", b"\n-" + b"f" * 20 + b"\r")
    assert read_responses(response + b"more", timeout=30) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"mcp.test/about", b"a..test"),
        (b"login.test/token", b"a" * 64 + b".test"),
        (b"login.test/token", b"a." * 128 + b"test"),
        (b"/authorization", b"/authorization#part"),
        (b'"me"', rb'"\ud800"'),
        (b'"s3cret"', rb'"\ud800"'),
        (b'"again"', rb'"\ud800"'),
    ],
)
def test_an_unusable_address_or_text_ends_the_sign_in(old, new):
    assert read_oauth(SIGN_IN.replace(old, new)) is None

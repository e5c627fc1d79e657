import contextlib
import functools
import io
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jsonrpc_stdio import Peer, Pipe, RpcError


def refuse():
    raise RpcError(7, "no", {"why": "because"})


def confirm_first(question):
    def later(reply):
        def then(answer):
            reply.error(answer) if isinstance(answer, RpcError) else reply.result(json.dumps(answer))

        reply.call("confirm", [question], then)

    return later


METHODS = {"subtract": lambda a, b: a - b, "refuse": refuse, "ask": confirm_first, "nothing": lambda: None}


def converse(*messages, methods=METHODS, limit=1000):
    lines = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages)
    output = io.BytesIO()
    Pipe(io.BytesIO(b"\n".join(lines)), output, limit).feed(Peer(methods))
    return [json.loads(line) for line in output.getvalue().splitlines()]


def rpc(**members):
    return {"jsonrpc": "2.0", **members}


def test_params_go_by_position_or_by_name():
    assert converse(
        rpc(id=1, method="subtract", params=[5, 3]),
        rpc(id="b", method="subtract", params={"b": 5, "a": 3}),
        rpc(id=3, method="nothing"),
    ) == [rpc(id=1, result=2), rpc(id="b", result=-2), rpc(id=3, result=None)]


def test_a_notification_runs_and_is_never_answered():
    seen = []
    notifications = [rpc(method="note", params=[1]), rpc(method="unknown"), rpc(method="note", params=[1, 2])]
    assert converse(*notifications, methods={"note": lambda value: seen.append(value)}) == []
    assert seen == [1]


@pytest.mark.parametrize(
    ("message", "request_id", "code"),
    [
        (b"{", None, -32700),
        (b"{} {}", None, -32700),
        (5, None, -32600),
        ([], None, -32600),
        ({"id": 1, "method": "nothing"}, 1, -32600),
        (rpc(id=1), 1, -32600),
        (rpc(id=1, method=5), 1, -32600),
        (rpc(id=1, method="nothing", params="x"), 1, -32600),
        (rpc(id=1.5, method="nothing"), None, -32600),
        (rpc(id=1, method="unknown"), 1, -32601),
        (rpc(id=1, method="subtract", params=[1]), 1, -32602),
        (rpc(id=1, method="subtract", params=[1, "x"]), 1, -32603),
    ],
)
def test_each_fault_has_its_code(message, request_id, code):
    [reply] = converse(message)
    assert (reply["id"], reply["error"]["code"]) == (request_id, code)


def unnamed(method):
    return lambda *positional, **named: method(*positional, **named)


def wrapping(method):
    return functools.wraps(method)(unnamed(method))


@pytest.mark.parametrize("decorate", [unnamed, wrapping, functools.cache, contextlib.contextmanager(lambda: (yield))()])
def test_wrong_params_are_told_from_a_failure_through_any_decorator(decorate):
    methods = {"subtract": decorate(lambda a, b: a - b), "miscall": decorate(lambda: refuse(1))}
    asked = [
        ("subtract", [1]),
        ("subtract", [1, 2, 3]),
        ("subtract", {"c": 1}),
        ("subtract", [1, "x"]),
        ("miscall", []),
    ]
    replies = converse(*(rpc(id=1, method=method, params=params) for method, params in asked), methods=methods)
    assert [reply["error"]["code"] for reply in replies] == [-32602, -32602, -32602, -32603, -32603]


def test_a_method_chooses_its_error():
    assert converse(rpc(id=1, method="refuse"))[0]["error"] == {"code": 7, "message": "no", "data": {"why": "because"}}


def test_a_batch_is_answered_by_one_array_without_its_notifications():
    [replies] = converse([rpc(id=1, method="nothing"), rpc(method="nothing"), 5, [rpc(id=2, method="nothing")]])
    assert [reply.get("error", {}).get("code") for reply in replies] == [None, -32600, -32600]
    assert converse([rpc(method="nothing")]) == []


def test_a_batch_waits_for_a_member_that_answers_later():
    question, replies = converse(
        [rpc(id="a", method="ask", params=["sure?"]), rpc(id="b", method="nothing")], rpc(id=1, result="yes")
    )
    assert question == rpc(id=1, method="confirm", params=["sure?"])
    assert replies == [rpc(id="b", result=None), rpc(id="a", result="yes")]


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([rpc(id=1, error={"code": 3, "message": "never"})], "never"),
        ([rpc(id=1, error="never")], "a malformed error"),
        ([rpc(id=99, result="to something else")], "the connection ended"),
    ],
)
def test_a_call_to_the_peer_can_fail(answers, message):
    _, reply = converse(rpc(id="a", method="ask", params=["sure?"]), *answers)
    assert reply["error"]["message"] == message


FRAGMENTS = st.sampled_from([b"", b"1", b"[", b"]", b",", b'"', b"{}", b" ", b"\r", b'"a"', b"\xef\xbb\xbf", b"NaN"])


class Trickle(io.BytesIO):
    def read1(self, size):
        return self.read(1)


@given(st.lists(st.lists(FRAGMENTS, max_size=3).map(b"".join), max_size=5))
@example([b"[1", b"2]", b"3,4"])
@example([b'"', b'"', b"1,1,1"])
def test_lines_that_arrive_together_are_read_as_if_each_came_alone(lines):
    def messages(stream):
        pipe = Pipe(stream(b"\n".join(lines) + b"\n"), io.BytesIO())
        while pipe.read():
            pass
        return list(map(repr, pipe.messages))

    assert messages(io.BytesIO) == messages(Trickle)


def test_a_line_may_be_as_long_as_the_limit_and_no_longer():
    line = json.dumps(rpc(id=1, method="nothing")).encode().ljust(100)
    assert ["result" in reply for reply in converse(line, line + b" ", line * 5000, line, limit=100)] == [
        True,
        False,
        False,
        True,
    ]


JSON = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "2.0", "subtract", "ask", ""]),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["jsonrpc", "id", "method", "params", "error"]), inner)
    ),
)


@given(st.lists(JSON | st.binary()))
def test_whatever_arrives_the_next_request_is_served(junk):
    assert rpc(id="last", result=None) in converse(*junk, rpc(id="last", method="nothing"))

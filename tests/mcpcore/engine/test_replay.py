"""A function runs twice only if its author said that is safe, and a confirmation is good for one use."""

import time
from dataclasses import dataclass

import pydantic
import pytest

from mcpcore import Context, Message, Server, Tool
from mcpcore.engine import spent
from mcpcore.testing import Client, RpcError

ACCEPT = {"action": "accept"}


@pytest.fixture(params=["2025-11-25", "2026-07-28"])
def version(request):
    return request.param


def connect(function, version, elicit=lambda _: ACCEPT, **options):
    server = Server("test", tools={"f": Tool(function, **options)})
    return Client(server, version=version, elicit=elicit, sample=lambda _: {}, roots=[])


def text(result):
    return result["content"][0]["text"]


@pytest.mark.parametrize("options", [{}, {"destructive": False}, {"read_only": True, "replay": False}])
@pytest.mark.parametrize("ask", [lambda it: it.elicit("Receipt?"), lambda it: it.sample("Hi"), Context.roots])
def test_a_tool_that_acts_and_then_asks_acts_once(version, options, ask, caplog):
    charges = []

    def charge(context: Context):
        charges.append(10)
        ask(context)

    result = connect(charge, version, **options).call("f")
    assert (charges, result["isError"]) == ([10], True)
    assert "may already have acted, so do not retry" in text(result)
    assert "`replay=True`" in caplog.text


def test_catching_the_refusal_does_not_turn_it_into_a_success(version):
    async def careless(context: Context):
        try:
            context.elicit("Sure?")
        except BaseException:
            return "Done."

    assert connect(careless, version).call("f")["isError"]


@pytest.mark.parametrize(
    "options", [{"replay": True}, {"read_only": True}, {"idempotent": True}, {"annotations": {"readOnlyHint": True}}]
)
def test_a_tool_whose_author_said_so_may_ask(version, options):
    def confirm(context: Context):
        return context.elicit("Sure?").action

    assert text(connect(confirm, version, **options).call("f")) == "accept"


@dataclass
class Seats:
    count: int


class CheckedSeats(pydantic.BaseModel):
    count: int = pydantic.Field(ge=1)


@pytest.mark.parametrize(
    ("form", "first", "reason"),
    [
        (Seats, {}, "missing key 'count'"),
        (Seats, {"count": "x"}, "count: expected"),
        (CheckedSeats, {}, "count: Field"),
    ],
)
def test_a_form_that_is_filled_in_wrongly_is_asked_again(version, form, first, reason):
    answers, messages = [first, {"count": 2}], []

    def user(question):
        messages.append(question["message"])
        return ACCEPT | {"content": answers.pop(0)}

    def book(context: Context):
        return context.elicit("How many?", form).content.count

    assert text(connect(book, version, user, replay=True).call("f")) == "2"
    assert messages[1].startswith(f"How many?\n\nThe last answer could not be used: {reason}")


def test_a_form_is_asked_three_times_at_most(version):
    asked = []

    def book(context: Context):
        context.elicit("How many?", Seats)

    result = connect(book, version, lambda question: asked.append(question) or ACCEPT, replay=True).call("f")
    assert (len(asked), text(result)) == (3, "The user's answer cannot be used: missing key 'count'")


@pytest.mark.parametrize("params", [{"tools": []}, {"toolChoice": {"mode": "auto"}}, {"system_prompt": "Be brief."}])
def test_sampling_refuses_what_it_cannot_do(version, params):
    def ask(context: Context):
        return context.sample("Hi", **params).text

    assert text(connect(ask, version, replay=True).call("f")).startswith(f"Sampling cannot take {next(iter(params))!r}")


@pytest.mark.parametrize("wrap", [lambda block: block, Message, lambda block: {"role": "user", "content": [block]}])
def test_a_block_of_tool_use_is_not_sent_as_text(version, wrap):
    def ask(context: Context):
        return context.sample(wrap({"type": "tool_use", "id": "1", "name": "add", "input": {}})).text

    assert text(connect(ask, version, replay=True).call("f")).startswith("Sampling cannot take 'tool_use'")


def test_a_confirmation_pays_once():
    payments = []

    def pay(context: Context):
        payments.append(context.elicit("Pay?").action)

    client = connect(pay, "2026-07-28", replay=True)
    retries = []
    for _ in range(2):
        asked = client.request_once("tools/call", name="f")
        answers = {key: ACCEPT for key in asked["inputRequests"]}  # noqa: C420
        retries.append({"name": "f", "inputResponses": answers, "requestState": asked["requestState"]})
    for retry in retries:
        client.request_once("tools/call", **retry)
        with pytest.raises(RpcError, match="used already"):
            client.request_once("tools/call", **retry)
    assert payments == ["accept", "accept"]


def test_a_state_that_was_forgotten_for_lack_of_room_stays_used(monkeypatch):
    monkeypatch.setattr(spent, "MAX_REMEMBERED", 2)
    states, soon = spent.Spent(), time.time() + 60
    assert [states.spend(nonce, soon + index) for index, nonce in enumerate("abc")] == [True, True, True]
    assert [states.spend(nonce, soon + index) for index, nonce in enumerate("abcd")] == [False, False, False, True]

import asyncio
import itertools
import time
from dataclasses import dataclass
from datetime import date
from typing import Literal

import pytest

from mcpcore import Context, Elicit, MissingCapability, Roots, Sample, Server, Tool
from mcpcore.engine import replay
from mcpcore.testing import Client, RpcError
from tests.support import ENVELOPE, MODERN, eventually


@pytest.fixture(params=["2025-11-25", MODERN])
def version(request):
    return request.param


def connect(function, **options):
    return Client(Server("test", tools={"f": Tool(function, replay=True)}), **options)


def text(result):
    return result["content"][0]["text"]


def accept(content=None):
    return lambda params: {"action": "accept", "content": content or {}}


def sent(client, method):
    return [each["params"] for each in client.notifications if each["method"] == f"notifications/{method}"]


@dataclass
class Booking:
    day: date
    seats: int | None = None


def test_a_function_asks_in_turn_and_acts_once(version):
    acted = []

    def book(guests: list[str], context: Context):
        guests.append("host")
        context.progress(1)
        try:
            booking = context.elicit("When?", Booking).content
        except Exception:
            return "a question is not an Exception"
        acted.append((guests, booking, context.sample("Greet", systemPrompt="Be brief").text, context.roots()))
        return "booked"

    client = connect(
        book,
        version=version,
        elicit=accept({"day": "2027-01-02", "surplus": 1}),
        sample=lambda params: {"role": "assistant", "content": {"type": "text", "text": params["systemPrompt"]}},
        roots=lambda params: {"roots": [{"uri": "file:///a"}]},
    )
    assert text(client.call("f", guests=["a"])) == "booked"
    assert acted == [(["a", "host"], Booking(date(2027, 1, 2)), "Be brief", [{"uri": "file:///a"}])]
    reports = [(each["progressToken"], each["progress"]) for each in sent(client, "progress")]
    assert len(reports) == len(set(reports)), "progress never repeats under one token"


def test_an_async_function_asks_several_things_at_once_even_from_a_task_group(version):
    async def ask(context):
        return context.ask(sure=Elicit("Sure?"), where=Roots())

    async def both(context: Context):
        async with asyncio.TaskGroup() as group:
            task = group.create_task(ask(context))
        return [bool(task.result()["sure"]), task.result()["where"]]

    client = connect(both, version=version, elicit=lambda _: {"action": "decline"}, roots=lambda _: {"roots": []})
    assert text(client.call("f")) == "[false,[]]"


def test_an_answer_does_not_count_for_a_question_that_has_changed_since(version):
    files, questions = ["a"], []

    def delete(context: Context):
        return files if context.elicit(f"Delete {len(files)}?") else []

    def agree(params):
        questions.append(params["message"])
        files[:] = ["a", "b"]
        return {"action": "accept"}

    connect(delete, version=version, elicit=agree).call("f")
    assert questions == ["Delete 1?", "Delete 2?"]


def test_a_question_that_never_settles_ends_the_call(version, caplog):
    serial = itertools.count()

    def restless(context: Context):
        context.elicit(f"Question {next(serial)}")

    with pytest.raises(RpcError):
        connect(restless, version=version, elicit=accept()).call("f")
    assert "rounds of questions" in caplog.text


def confirm(context: Context, what: str = ""):
    return context.elicit("Sure?").action


@pytest.mark.parametrize("answer", [{}, {"action": "maybe"}, {"action": "accept", "content": 5}])
def test_a_malformed_answer_never_reaches_the_function(version, answer):
    def book(context: Context):
        return repr(context.elicit("When?", Booking))

    assert "is malformed" in text(connect(book, version=version, elicit=lambda _: answer).call("f"))


def test_a_form_is_flat():
    @dataclass
    class Nested:
        booking: Booking

    with pytest.raises(TypeError, match="'booking'"):
        Elicit("When?", Nested)
    with pytest.raises(TypeError, match="a form is"):
        Elicit("When?", str)


def test_an_answer_that_is_no_date_is_explained(version):
    def book(context: Context):
        context.elicit("When?", Booking)

    assert "'tomorrow'" in text(connect(book, version=version, elicit=accept({"day": "tomorrow"})).call("f"))


@pytest.mark.parametrize(("version", "can"), [("2025-06-18", "false"), ("2025-11-25", "true")])
def test_a_list_of_choices_needs_a_revision_that_has_them(version, can):
    @dataclass
    class Toppings:
        chosen: list[Literal["ham", "egg"]]

    def order(context: Context):
        return context.can_ask(Elicit("Which?", Toppings))

    assert text(connect(order, version=version, elicit=accept()).call("f")) == can


def test_url_mode_has_an_id_only_in_the_legacy_era(version):
    def sign_in(context: Context):
        return bool(context.elicit("Sign in", url="https://example.com/login"))

    asked = []
    client = connect(sign_in, version=version, elicit=lambda params: asked.append(params) or {"action": "accept"})
    assert text(client.call("f")) == "true"
    assert [(params["mode"], "elicitationId" in params) for params in asked] == [("url", version != MODERN)]


def test_what_the_client_cannot_answer_is_not_asked():
    assert "supports elicitation" in text(connect(confirm, version="2025-11-25").call("f"))
    assert "supports elicitation" in text(connect(confirm, version="2025-03-26", elicit=accept()).call("f"))
    with pytest.raises(RpcError) as refusal:
        connect(confirm).call("f")
    assert (refusal.value.code, refusal.value.data) == (-32021, {"requiredCapabilities": {"elicitation": {"form": {}}}})

    def falls_back(context: Context):
        try:
            return context.sample("Hi", includeContext="thisServer").text
        except MissingCapability:
            return context.can_ask(Sample("Hi"))

    assert text(connect(falls_back, sample=lambda _: {}).call("f")) == "true"


def test_a_legacy_question_times_out(monkeypatch):
    monkeypatch.setattr(replay, "ANSWER_SECONDS", 0.01)

    def dawdle(params):
        eventually(lambda: sent(client, "cancelled"))
        return {"action": "accept"}

    client = connect(confirm, version="2025-11-25", elicit=dawdle)
    assert "did not answer" in text(client.call("f"))


def test_state_is_good_only_unaltered_in_time_for_its_request_and_caller_on_any_worker_with_the_secret(monkeypatch):
    def worker(secret="s" * 32, principal="ann"):
        return Client(
            Server("test", tools={"f": Tool(confirm, replay=True)}, secret=secret), principal=principal, elicit=accept()
        )

    asked = worker().request_once("tools/call", name="f", arguments={"what": "a"})
    answers = dict.fromkeys(asked["inputRequests"], {"action": "accept"})  # noqa: RUF024
    retry = {"name": "f", "arguments": {"what": "a"}, "inputResponses": answers, "requestState": asked["requestState"]}
    for client, change in [
        (worker(secret="t" * 32), {}),
        (worker(principal="bob"), {}),
        (worker(), {"arguments": {"what": "b"}}),
        (worker(), {"requestState": asked["requestState"].replace(".", ".A", 1)}),
        (worker(), {"requestState": "é"}),
    ]:
        with pytest.raises(RpcError, match="requestState"):
            client.request_once("tools/call", **retry | change)
    later = time.time() + replay.ANSWER_SECONDS + 1
    with monkeypatch.context() as patch, pytest.raises(RpcError, match="requestState"):
        patch.setattr(time, "time", lambda: later)
        worker().request_once("tools/call", **retry)
    assert text(worker().request_once("tools/call", **retry)) == "accept"


def chatty(context: Context):
    context.log("detail", "debug")
    context.log({"on": date(2027, 1, 2)}, "warning", "db")
    for done in range(5001):
        context.progress(done, 5000, "working")
        context.progress(done - 1)


def test_a_legacy_client_sets_the_log_level_for_its_session():
    client = connect(chatty, version="2025-11-25")
    client.call("f")
    assert sent(client, "message") == [{"level": "warning", "logger": "db", "data": {"on": "2027-01-02"}}]
    client.request("logging/setLevel", level="debug")
    client.call("f")
    assert len(sent(client, "message")) == 3
    with pytest.raises(RpcError, match="log level"):
        client.request("logging/setLevel", level="loud")


def test_a_modern_client_hears_only_what_each_request_asks_for():
    client = connect(chatty)
    client.request("tools/call", name="f", _meta=ENVELOPE)
    assert client.notifications == []
    client.call("f")
    assert len(sent(client, "message")) == 2


def test_progress_rises_is_thinned_and_reaches_its_end(version):
    client = connect(chatty, version=version)
    client.call("f")
    done = [each["progress"] for each in sent(client, "progress")]
    assert done == sorted(set(done))
    assert done[:100] == list(range(100))
    assert done[-1] == 5000
    assert len(done) < 4000

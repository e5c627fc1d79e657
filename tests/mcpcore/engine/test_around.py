import asyncio
import contextvars
import functools
import threading
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from datetime import date

import pytest

from mcpcore import Context, Result, Server, Tool, ToolError
from mcpcore.testing import Client, RpcError

USER = contextvars.ContextVar("user", default="nobody")


def plain(day: date):
    return f"{USER.get()} on {day}"


async def asynchronous(day: date):
    return plain(day)


def with_context(day: date, context: Context):
    return plain(day)


@functools.wraps(asynchronous)
def decorated(**arguments):
    return asynchronous(**arguments)


TOOLS = {
    "plain": plain,
    "async": asynchronous,
    "context": with_context,
    "concurrent": Tool(plain, concurrent=True),
    "decorated": decorated,
}
each_tool = pytest.mark.parametrize("tool", TOOLS)


def as_async(hook):
    @asynccontextmanager
    async def awaiting(call):
        await asyncio.sleep(0)
        with hook(call):
            yield

    return awaiting


each_form = pytest.mark.parametrize(
    "form",
    [lambda hook: hook, as_async, lambda hook: lambda call: as_async(hook)(call)],
    ids=["plain", "async", "lambda"],
)


def text(result):
    return result["content"][0]["text"]


@each_tool
@each_form
def test_a_hook_sees_the_call_and_its_result_and_its_context_variables_reach_the_function(tool, form):
    seen = []

    @contextmanager
    def hook(call):
        token = USER.set(call.principal)
        yield
        USER.reset(token)
        seen.append((call.kind, call.name, call.arguments, text(call.result)))

    client = Client(Server("s", tools=TOOLS, around=form(hook)), principal="ann")
    assert text(client.call(tool, day="2027-03-01")) == "ann on 2027-03-01"
    assert seen == [("tool", tool, {"day": "2027-03-01"}, "ann on 2027-03-01")]


@each_tool
@each_form
def test_a_hook_can_refuse_a_call_before_it_runs(tool, form):
    @contextmanager
    def limit(call):
        raise ToolError("Slow down.")
        yield

    result = Client(Server("s", tools=TOOLS, around=form(limit))).call(tool, day="2027-03-01")
    assert (result["isError"], text(result)) == (True, "Slow down.")


@each_form
@pytest.mark.parametrize("is_async", [False, True])
def test_a_hook_can_map_an_exception_but_not_swallow_it(form, is_async, caplog):
    def find(key: str):
        return {}[key]

    async def find_async(key: str):
        return find(key)

    @contextmanager
    def explain(call):
        try:
            yield
        except KeyError as error:
            raise ToolError(f"There is no {error}.") from None

    tools = {"find": find_async if is_async else find}
    assert text(Client(Server("s", tools=tools, around=form(explain))).call("find", key="x")) == "There is no 'x'."
    swallowing = Server("s", tools=tools, around=form(lambda call: suppress(KeyError)))
    assert Client(swallowing).call("find", key="x")["isError"]
    assert "raise a ToolError in its place" in caplog.text


@each_tool
def test_a_list_of_hooks_nests_with_the_first_outermost(tool):
    events = []

    @contextmanager
    def note(name, call):
        events.append(f"into {name}")
        yield
        events.append(f"out of {name}")

    hooks = [functools.partial(note, "a"), as_async(functools.partial(note, "b")), functools.partial(note, "c")]
    Client(Server("s", tools=TOOLS, around=hooks)).call(tool, day="2027-03-01")
    assert events == ["into a", "into b", "into c", "out of c", "out of b", "out of a"]


def test_a_hook_is_held_around_resources_prompts_and_completions_too():
    seen = []
    server = Server("s", around=lambda call: nullcontext(seen.append((call.kind, call.name, call.arguments))))
    server.resource("days://{day}")(plain)
    server.prompt(plain)
    client = Client(server)
    client.read("days://2027-03-01")
    client.prompt("plain", day="2027-03-02")
    client.request(
        "completion/complete", ref={"type": "ref/prompt", "name": "plain"}, argument={"name": "day", "value": ""}
    )
    with pytest.raises(RpcError) as refusal:
        client.request("completion/complete", ref="plain")
    assert refusal.value.code == -32602
    assert seen[:3] == [
        ("resource", "days://2027-03-01", {"day": "2027-03-01"}),
        ("prompt", "plain", {"day": "2027-03-02"}),
        ("completion", "plain", {}),
    ]


def test_a_hook_sees_that_a_returned_result_is_an_error():
    seen = []

    @contextmanager
    def count(call):
        yield
        seen.append(call.result.get("isError"))

    Client(Server("s", tools={"no": lambda: Result("no", is_error=True)}, around=count)).call("no")
    assert seen == [True]


@pytest.mark.parametrize(
    "around", [threading.Lock, lambda: threading.Lock(), [lambda call: nullcontext(), nullcontext]]
)
def test_a_plain_hook_with_no_parameter_serves_plain_tools_and_is_refused_beside_async_ones(around):
    server = Server("s", tools={"plain": plain}, around=around)
    assert text(Client(server).call("plain", day="2027-03-01")) == "nobody on 2027-03-01"
    with pytest.raises(TypeError, match="give `around` a parameter"):
        server.tool(asynchronous)


class Recorder(nullcontext):
    def __init__(self, seen, call, /, verbose=False):
        super().__init__(seen.append(call.name))


def test_a_class_or_a_method_can_be_a_hook():
    class Metrics(list):
        @contextmanager
        def measure(self, call):
            yield
            self.append(call.kind)

    seen = Metrics()
    Client(Server("s", tools=TOOLS, around=[functools.partial(Recorder, seen), seen.measure])).call(
        "async", day="2027-03-01"
    )
    assert seen == ["async", "tool"]


def test_an_async_hook_needs_no_parameter():
    @asynccontextmanager
    async def hook():
        USER.set("bob")
        yield

    assert text(Client(Server("s", tools=TOOLS, around=hook)).call("async", day="2027-03-01")) == "bob on 2027-03-01"


def bare_generator(call):
    yield


async def middleware(call):
    pass


@pytest.mark.parametrize("option", ["around", "lifespan"])
@pytest.mark.parametrize(
    ("hook", "advice"),
    [
        (bare_generator, "@contextlib.contextmanager"),
        (middleware, "@contextlib.asynccontextmanager"),
        (lambda call, proceed: None, "one parameter or none"),
        ("hook", "is a function"),
    ],
)
def test_what_cannot_be_a_hook_is_refused_when_the_server_is_built(option, hook, advice):
    with pytest.raises(TypeError, match=advice):
        Server("s", **{option: hook})


@pytest.mark.parametrize("option", ["guard", "meta"])
def test_an_async_guard_or_meta_is_refused_when_the_server_is_built(option):
    with pytest.raises(TypeError, match=f"`{option}` cannot be async"):
        Server("s", **{option: functools.partial(middleware)})


def test_an_unforeseen_failure_is_logged_with_its_traceback(caplog):
    Client(Server("s", tools={"divide": lambda: 1 / 0})).call("divide")
    [record] = caplog.records
    assert (record.name, record.levelname, record.exc_info[0]) == ("mcpcore", "ERROR", ZeroDivisionError)

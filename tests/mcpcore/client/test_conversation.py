"""What the clients do with a well-behaved server, on every transport and in both eras."""

import asyncio
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from datetime import date
from queue import SimpleQueue

import pytest

from mcpcore import Context, Server, testing
from mcpcore.client import AsyncClient, Cancelled, Client, ConnectionLost, RpcError, Timeout
from tests.mcpcore.client import shop
from tests.mcpcore.client.support import SHOP, text
from tests.support import MODERN, eventually

pytestmark = pytest.mark.slow

ANSWERS = {
    "elicit": lambda _: {"action": "accept", "content": {"street": "Elm Street"}},
    "sample": lambda _: {"role": "assistant", "content": {"type": "text", "text": "thanks"}, "model": "m"},
    "roots": lambda _: {"roots": [{"uri": "file:///a"}]},
}


@pytest.fixture(params=["stdio", "http", "in-process"])
def target(request):
    if request.param == "http":
        with shop.build().listen(0) as listener:
            yield listener.url
    else:
        yield SHOP if request.param == "stdio" else shop.build()


@pytest.fixture(params=[None, "2025-11-25"], ids=["modern", "legacy"])
def version(request):
    return request.param


def test_it_lists_every_page_and_uses_each_kind_of_thing(target, version):
    with Client(target, version=version) as client:
        assert client.version == (version or MODERN)
        assert len(client.list_tools()) == 11
        assert [each["uri"] for each in client.list_resources()] == ["stock://tea", "stock://logo"]
        assert [each["uriTemplate"] for each in client.list_resource_templates()] == ["orders://{number}"]
        assert [each["name"] for each in client.list_prompts()] == ["thank"]
        assert text(client.call("add", a=1, b=2)) == "3"
        assert text(client.call("weekday", day=date(2027, 1, 4), region=" é\r\nX: y")) == "Monday é\r\nX: y"
        assert client.call("refuse")["isError"]
        assert client.read("orders://7")["contents"][0]["text"] == "Order 7"
        assert client.prompt("thank", name="Ann")["messages"][0]["content"]["text"] == "Thank Ann."
        assert client.complete("thank", "name", "An") == ["Ann", "Anton"]
        with pytest.raises(RpcError, match="Unknown tool"):
            client.call("steal")
    with pytest.raises(ConnectionLost, match="The client is closed"):
        client.call("add", a=1, b=2)


def test_it_answers_questions(target, version):
    with Client(target, version=version, **ANSWERS) as client:
        assert text(client.call("order")) == "Elm Street, thanks, 1 roots"


def test_an_exception_in_an_answer_reaches_the_caller(target, version):
    with Client(target, version=version, **ANSWERS | {"elicit": lambda _: 1 / 0}) as client:
        with pytest.raises(ZeroDivisionError):
            client.call("order")
        assert text(client.call("add", a=1, b=2)) == "3"


def test_the_time_that_a_user_takes_to_answer_does_not_count(version):
    def slowly(question):
        threading.Event().wait(0.6)
        return ANSWERS["elicit"](question)

    with Client(shop.build(), version=version, **ANSWERS | {"elicit": slowly}) as client:
        assert "Elm Street" in text(client.call_tool("order", timeout=0.5))


def test_progress_and_logs_arrive_before_the_result(target, version):
    heard, progress = [], []
    with Client(target, version=version, on_notification=heard.append, log_level="info") as client:
        client.call_tool("pack", progress=lambda *report: progress.append(report))
    assert progress == [(1, 2, "boxes"), (2, 2, "boxes")]
    assert heard[0]["params"] == {"level": "info", "data": "Packing"}


def test_a_time_out_or_a_cancellation_stops_the_work_on_the_server(target, version):
    with Client(target, version=version) as client:
        with pytest.raises(Timeout, match=r"after 0\.3 s, waiting for tools/call"):
            client.call_tool("wait", timeout=0.3)
        with pytest.raises(Cancelled):
            client.call_tool("wait", progress=lambda *_: threading.Thread(target=client.cancel).start())
        with pytest.raises(KeyboardInterrupt):
            client.call_tool("wait", progress=interrupt)
        eventually(lambda: text(client.call("count_cancelled")) == "3")


def interrupt(*_):
    raise KeyboardInterrupt


def test_it_hears_of_changes_until_it_unsubscribes(target, version):
    heard = SimpleQueue()
    with Client(target, version=version, on_notification=lambda each: heard.put(each["method"])) as client:
        assert client.subscribe("stock://tea")
        client.call("restock")
        first = {heard.get(timeout=10), heard.get(timeout=10)}
        client.unsubscribe("stock://tea")
        client.call("restock")
        assert first == {"notifications/resources/updated", "notifications/prompts/list_changed"}
        assert heard.get(timeout=10) == "notifications/prompts/list_changed"


def test_threads_share_a_client(target, version):
    with Client(target, version=version, **ANSWERS) as client, ThreadPoolExecutor(8) as pool:
        orders = [pool.submit(client.call, "order") for _ in range(4)]
        assert list(pool.map(lambda n: text(client.call("add", a=n, b=0)), range(40))) == list(map(str, range(40)))
        assert {text(order.result()) for order in orders} == {"Elm Street, thanks, 1 roots"}


def test_a_notification_callback_that_uses_its_client_is_told_why_it_cannot():
    errors = []

    def use_client(_):
        with pytest.raises(RuntimeError) as caught:
            client.list_tools()
        errors.append(str(caught.value))

    with Client(SHOP, on_notification=use_client) as client:
        client.call("pack")
    assert "on_notification cannot use its client" in errors[0]


def test_the_async_client_runs_calls_side_by_side_with_async_callbacks(target, version):
    async def elicit(question):
        await asyncio.sleep(0)
        return ANSWERS["elicit"](question)

    async def main():
        started, heard = asyncio.Event(), asyncio.Queue()
        async with AsyncClient(
            target, version=version, on_notification=heard.put, **ANSWERS | {"elicit": elicit}
        ) as client:
            waiting = asyncio.create_task(client.call_tool("wait", progress=lambda *_: started.set()))
            await started.wait()
            assert text(await client.call("order")) == "Elm Street, thanks, 1 roots"
            assert (await heard.get())["method"] == "notifications/progress"
            waiting.cancel()
            while text(await client.call("count_cancelled")) != "1":
                await asyncio.sleep(0.01)
            with pytest.raises(TimeoutError):
                await client.call_tool("wait", timeout=0.05)

    asyncio.run(asyncio.wait_for(main(), 30))


def test_both_clients_have_the_same_methods():
    methods = {name for name in dir(Client) if not name.startswith("_")}
    assert {name for name in dir(AsyncClient) if not name.startswith("_")} == methods | {"connect"}
    assert all(inspect.getdoc(getattr(AsyncClient, name)) for name in methods)


@pytest.mark.parametrize(
    ("target", "options", "told"),
    [
        ("python calc.py", {}, "a command is a list"),
        ([], {}, "a command as a list that is not empty"),
        ("http://ann:secret@127.0.0.1/mcp", {}, "no user name"),
        ("http://127.0.0.1:1/mcp", {"token": "a\r\nX: y"}, "the header 'authorization' has a character"),
        (SHOP, {"token": "t"}, "a client of a command has no option 'token'"),
        (SHOP, {"timeuot": 1}, "no option 'timeuot'"),
        (SHOP, {"log_level": "loud"}, "a log level is one of"),
        (SHOP, {"timeout": 0}, "above 0"),
    ],
)
def test_a_wrong_target_or_option_is_named(target, options, told):
    with pytest.raises((TypeError, ValueError), match=told):
        Client(target, **options)


def with_lifespan(events):
    @asynccontextmanager
    async def lifespan():
        events.append("entered")
        yield asyncio.get_running_loop()
        events.append("left")

    async def same_loop(context: Context) -> bool:
        return context.state is asyncio.get_running_loop()

    return Server("test", lifespan=lifespan, tools={"same_loop": same_loop, "crash": lambda: 1 / 0})


def test_the_test_client_enters_the_lifespan_and_leaves_it():
    with testing.Client(with_lifespan(events := [])) as client:
        assert (text(client.call("same_loop")), events) == ("true", ["entered"])
    assert events == ["entered", "left"]


def test_both_test_clients_work_inside_an_async_test():
    async def main():
        assert text(testing.Client(with_lifespan([])).call("same_loop")) == "true"
        server = with_lifespan(events := [])
        server.tools["loop"] = loop_id
        async with testing.AsyncClient(server) as client:
            assert text(await client.call("same_loop")) == "true"
            assert text(await client.call("loop")) == str(await loop_id())
        assert events == ["entered", "left"]

    async def loop_id():
        return id(asyncio.get_running_loop())

    asyncio.run(main())


def test_the_test_client_can_raise_a_tools_exception():
    assert testing.Client(with_lifespan([])).call("crash")["isError"]
    with pytest.raises(ZeroDivisionError) as caught:
        testing.Client(with_lifespan([]), raise_exceptions=True).call("crash")
    assert caught.traceback[-1].name == "<lambda>"
    assert testing.Client(shop.build(), raise_exceptions=True).call("refuse")["isError"]


def test_one_calls_open_question_does_not_stop_the_time_out_of_another():
    async def main():
        asked = asyncio.Event()

        async def never(_):
            asked.set()
            await asyncio.Event().wait()

        async with AsyncClient(shop.build(), **ANSWERS | {"elicit": never}) as client:
            asking = asyncio.create_task(client.call("order"))
            await asked.wait()
            with pytest.raises(Timeout):
                await client.call_tool("wait", timeout=0.05)
            asking.cancel()

    asyncio.run(asyncio.wait_for(main(), 30))


def test_an_async_client_that_is_not_connected_says_so():
    with pytest.raises(RuntimeError, match="must be connected first"):
        asyncio.run(AsyncClient(SHOP).call("add"))

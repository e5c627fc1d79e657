"""The manual's examples under real hosts, and the lifespan under each way of serving."""

import http.client
import json
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from tests.mcpcore.web import Web, accepts_connections, events, outcome
from tests.support import ROOT, Pipe, eventually, free_port

pytestmark = pytest.mark.slow
PAGE = (ROOT / "docs/library/web-frameworks.md").read_text("utf-8")
EXAMPLES = dict(
    re.findall(r"[Ss]ave this as `(\w+)\.py`[^\n]*\n\n```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
)
COMMANDS = dict(re.findall(r"^((?:uvicorn|gunicorn) (\w+):.*)$", PAGE, re.MULTILINE))


@contextmanager
def hosted(command, folder):
    port = free_port()
    address = ["--bind", f"127.0.0.1:{port}"] if command.startswith("gunicorn") else ["--port", port]
    with Pipe("-m", *command.split(), *address, cwd=folder, env={"MCP_SECRET": "s" * 32, "HOME": folder}) as host:
        eventually(lambda: accepts_connections(port) or host.process.poll() is not None, 60)
        assert host.process.poll() is None, host.stderr
        yield host, Web(f"http://127.0.0.1:{port}/mcp")


def example(name, folder, addition=""):
    (folder / f"{name}.py").write_text(EXAMPLES[name] + addition)
    return hosted(next(command for command, module in COMMANDS.items() if module == name), folder)


def in_both_eras(web, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    modern = outcome(web.modern("tools/call", params))
    return [modern, outcome(Web(web.url.geturl()).initialize().legacy("tools/call", params))]


def test_under_fastapi_a_tool_shares_the_applications_queue(tmp_path):
    with example("fastapi_site", tmp_path) as (_, web):
        assert in_both_eras(web, "order", dish="soup") == [(200, "Ordered.")] * 2
        assert json.load(web.send("GET", path="/next")) == "soup"


def test_under_flask_and_gunicorn_a_tool_has_the_applications_context(tmp_path):
    with example("flask_site", tmp_path) as (_, web):
        assert in_both_eras(web, "greet", name="Ann") == [(200, "Welcome to the desk, Ann.")] * 2


COUNT_CONNECTIONS = """
from django.db.backends.signals import connection_created
from django.http import JsonResponse

opened = []
connection_created.connect(lambda connection, **_: opened.append(connection), weak=False)
urlpatterns.append(path("open", lambda _: JsonResponse([each.connection is not None for each in opened], safe=False)))
"""


def test_under_django_no_database_connection_is_left_open(tmp_path):
    with example("django_site", tmp_path, COUNT_CONNECTIONS) as (_, web):
        assert in_both_eras(web, "list_tables") == [(200, "[]")] * 2
        eventually(lambda: json.load(web.send("GET", path="/open")) == [False, False])


SIGN_IN = """
from types import SimpleNamespace


def sign_in(request):
    request.user = SimpleNamespace(get_username=lambda: request.headers.get("x-user", ""))
    status, headers, body = signed_in.respond({environ}, request)
    return StreamingHttpResponse(body, status=status, headers=headers)


signed_in = server.wsgi(identify={identify})
urlpatterns = [path("mcp", csrf_exempt(sign_in))]
"""


def test_under_django_only_a_signed_in_user_is_served(tmp_path):
    identify, environ = re.search(r"\| Django \| `(.*?)`.*`(.*?)`", PAGE).groups()
    addition = SIGN_IN.format(identify=identify, environ=environ.replace("\\|", "|"))
    with example("django_site", tmp_path, addition) as (_, web):
        assert [web.modern("tools/list", x_user=name).status for name in ("ann", None)] == [200, 403]


WITH_LIFESPAN = """
import asyncio, signal, sys, time
from contextlib import asynccontextmanager
from starlette.applications import Starlette
from starlette.routing import Route
from mcpcore import Context, Server

def say(word):
    print(f"<{word}>", file=sys.stderr, flush=True)

@asynccontextmanager
async def lifespan():
    say("entered")
    yield asyncio.get_running_loop()
    await (asyncio.to_thread(time.sleep, 0.3) if "app:wsgi" in sys.argv else asyncio.sleep(0.3))
    say("left")

async def same_loop(context: Context, seconds: float = 0):
    say("called")
    await asyncio.sleep(seconds)
    say("returned")
    return context.state is asyncio.get_running_loop()

server = Server("test", tools={"same_loop": same_loop}, lifespan=lifespan, notifies=True)

@server.tool(read_only=True)
def confirm(context: Context):
    return context.elicit("Sure?").action

asgi, wsgi = server.asgi(), server.wsgi()
mounted = Starlette(routes=[Route("/mcp", server.asgi())])

async def host_with_signals_on_its_loop(port):
    import uvicorn
    stop = asyncio.Event()
    host = uvicorn.Server(uvicorn.Config(mounted, port=port, lifespan="off"))
    serving = asyncio.create_task(host.serve())
    await asyncio.sleep(0)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    await stop.wait()
    await asyncio.gather(asyncio.sleep(0.1), *host.server_state.tasks)  # any host lets its open requests end

if __name__ == "__main__":
    port = int(sys.argv[-1])
    if "cancelling-host" in sys.argv:
        asyncio.run(host_with_signals_on_its_loop(port))
    elif "stopping-host" in sys.argv:
        asyncio.new_event_loop().run_until_complete(host_with_signals_on_its_loop(port))
    elif "threaded-host" in sys.argv:
        import threading, uvicorn
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        threading.Thread(target=lambda: uvicorn.run(mounted, port=port), daemon=True).start()
        time.sleep(600)
    else:
        server.serve_http(port)
"""


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "busy"])
@pytest.mark.parametrize("command", ["app", "uvicorn app:asgi", "uvicorn app:mounted", "gunicorn app:wsgi --threads 4"])
def test_the_lifespan_is_entered_once_and_left_on_sigterm_after_the_last_call(tmp_path, command, busy):
    (tmp_path / "app.py").write_text(WITH_LIFESPAN)
    with hosted(command, tmp_path) as (host, web), ThreadPoolExecutor() as clients:
        params = {"name": "same_loop", "arguments": {"seconds": 1 if busy else 0}}
        calls = [clients.submit(lambda: outcome(web.modern("tools/call", params))) for _ in range(3)]
        eventually(lambda: host.stderr.count("<called>") == 3 if busy else all(call.done() for call in calls))
        host.process.terminate()
        assert [call.result() for call in calls] == [(200, "true")] * 3
        assert host.process.wait(30) in (0, -signal.SIGTERM)
        words = [word for word in re.findall(r"<(\w+)>", host.stderr) if word != "called"]
        assert words == ["entered", *["returned"] * 3, "left"]


@pytest.mark.parametrize(
    "command", ["uvicorn app:mounted", "app cancelling-host", "app stopping-host", "app threaded-host"]
)
def test_a_mounted_lifespan_is_left_whole_and_for_good_when_the_host_stops(tmp_path, command):
    (tmp_path / "app.py").write_text(WITH_LIFESPAN)
    with hosted(command, tmp_path) as (host, web):
        assert web.modern("tools/list").status == 200
        host.process.terminate()
        with suppress(OSError, http.client.HTTPException):
            while "uvicorn" in command:  # its clients go on calling for as long as they can
                assert outcome(web.modern("tools/call", {"name": "same_loop"})) in [(200, "true"), (503, -32600)]
                time.sleep(0.005)  # or the access log would fill a pipe that nobody reads
        host.process.wait(30)
        assert re.findall(r"<(entered|left)>", host.stderr) == ["entered", "left"]


def test_an_asgi_host_stops_though_a_question_is_open_and_a_client_listens_again_at_once(tmp_path):
    (tmp_path / "app.py").write_text(WITH_LIFESPAN)
    with hosted("uvicorn app:asgi", tmp_path) as (host, web):
        asking = events(Web(web.url.geturl()).initialize(elicitation={}).legacy("tools/call", {"name": "confirm"}))
        assert next(asking)["method"] == "elicitation/create"
        stream = web.modern("subscriptions/listen", {"notifications": {}})
        host.process.terminate()
        stream.read()
        with suppress(ConnectionError):
            assert web.modern("subscriptions/listen", {"notifications": {}}).status == 503
        assert list(asking)[-1]["result"]["isError"]
        host.process.wait(30)

"""Extensions that users write."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from mcpcore import Context, Server
from mcpcore.enforcement import Access, Grant
from mcpcore.extensions import Extension, Method
from mcpcore.testing import Client, RpcError
from tests.support import MODERN

NAME = "com.example/search"


async def find(text: str, context: Context, limit: int = 2):
    return {"hits": [text] * limit, "for": context.principal}


def build(method=find, **options):
    return Server(
        "test", extensions=[Extension(NAME, settings={"fuzzy": True}, methods={"search/find": method})], **options
    )


@pytest.mark.parametrize("version", [MODERN, "2025-11-25"])
def test_it_is_declared_and_its_methods_are_plain_functions(version):
    client = Client(build(), version=version, extensions={NAME: {}}, principal="ann")
    assert client.hello["capabilities"]["extensions"] == {NAME: {"fuzzy": True}}
    assert client.request("search/find", text="tea").items() >= {"hits": ["tea", "tea"], "for": "ann"}.items()
    with pytest.raises(RpcError, match="limit") as caught:
        client.request("search/find", text="tea", limit="many")
    assert caught.value.code == -32602


def test_a_client_that_does_not_declare_it_is_refused():
    with pytest.raises(RpcError) as caught:
        Client(build()).request("search/find", text="tea")
    assert (caught.value.code, caught.value.data) == (-32021, {"requiredCapabilities": {"extensions": {NAME: {}}}})


def test_it_adds_nothing_to_other_servers():
    build()
    client = Client(Server("plain"), extensions={NAME: {}})
    assert "extensions" not in client.hello["capabilities"]
    with pytest.raises(RpcError, match="Method not found"):
        client.request("search/find", text="tea")


def test_its_methods_are_guarded_and_seen_by_around():
    seen = []

    @contextmanager
    def around(call):
        seen.append((call.kind, call.name))
        yield

    with pytest.raises(TypeError, match="must declare `needs"):
        build(guard=lambda _: None)
    method = Method(lambda path: {"read": True}, needs=Access("read", paths="path"))
    client = Client(build(method, guard=lambda _: Grant("docs/**", allow="read"), around=around), extensions={NAME: {}})
    assert client.request("search/find", path="docs/a")["read"]
    with pytest.raises(RpcError, match="out-of-scope"):
        client.request("search/find", path="secrets/a")
    assert seen == [("method", "search/find")] * 2


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: [Extension("search")], "has a prefix"),
        (lambda: [Extension(NAME), Extension(NAME)], "already an extension"),
        (lambda: [Extension(NAME, methods={"tools/call": find})], "already a method 'tools/call'"),
    ],
)
def test_a_clash_is_refused(make, told):
    with pytest.raises(ValueError, match=told):
        Server("test", extensions=make())


def test_a_server_with_tasks_loads_none_of_the_client():
    code = "import sys, conformance.everything as it; it.server.listen(0).close(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "mcpcore.extensions.tasks" in loaded
    assert "mcpcore.client" not in loaded

import time
from typing import Literal
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpcore import Context, EmbeddedResource, Message, Prompt, Resource, ResourceNotFound, Server, Tool, ToolError
from mcpcore.enforcement import Access, Grant, InvalidGlob, Prohibition
from mcpcore.features.uri_template import UriTemplate
from mcpcore.testing import Client, RpcError
from tests.support import ENVELOPE, MODERN, Pipe


def note(id: int, style: Literal["short", "long"] = "short"):
    """A note."""
    if id > 9:
        raise ResourceNotFound
    return {"id": id, "style": style}


def review(code: str, language: Literal["python", "perl", "go"] = "go"):
    """Review code.

    Args:
        code: What to review.
    """
    if not code:
        raise ToolError("There is no code")
    return [f"Review this {language}: {code}", Message("Gladly.", "assistant")]


@pytest.fixture
def server():
    resources = {
        "notes://0": lambda: b"\0",
        "notes://all": lambda: [EmbeddedResource(f"notes://{n}", "text") for n in (1, 2)],
        "notes://private": Resource(lambda: "secret", visible=lambda who: who == "admin"),
        "notes://broken": lambda: 1 / 0,
        "notes://by-id/{id}{?style}": Resource(note, complete={"id": lambda typed, others: map(str, range(150))}),
        "file:///{+path}": Resource(lambda path: path, mime_type="text/markdown"),
    }
    return Server("test", resources=resources, prompts={"review": review}, notifies=True)


def code_of(action):
    with pytest.raises(RpcError) as refusal:
        action()
    return refusal.value.code


def test_resources_and_templates_are_listed_apart(server):
    client = Client(server)
    listed = client.request("resources/list")["resources"]
    assert [each["uri"] for each in listed] == ["notes://0", "notes://all", "notes://broken"]
    assert client.request("resources/templates/list")["resourceTemplates"] == [
        {"name": "note", "description": "A note.", "uriTemplate": "notes://by-id/{id}{?style}"},
        {"name": "file:///{+path}", "uriTemplate": "file:///{+path}", "mimeType": "text/markdown"},
    ]


@pytest.mark.parametrize(
    ("uri", "contents"),
    [
        ("notes://0", {"mimeType": "application/octet-stream", "blob": "AA=="}),
        ("notes://by-id/5?style=long&x=1", {"mimeType": "application/json", "text": '{"id":5,"style":"long"}'}),
        ("file:///a/caf%C3%A9..md", {"mimeType": "text/markdown", "text": "a/café..md"}),
    ],
)
def test_reading(server, uri, contents):
    assert Client(server).read(uri)["contents"] == [{"uri": uri, **contents}]


def test_a_resource_may_have_several_contents(server):
    assert [each["uri"] for each in Client(server).read("notes://all")["contents"]] == ["notes://1", "notes://2"]


@pytest.mark.parametrize(("version", "code"), [("2025-11-25", -32002), (MODERN, -32602)])
@pytest.mark.parametrize(
    "uri",
    [
        *("notes://nothing", "notes://private", "notes://by-id/10", "notes://by-id/1/2", "file:///" + "a" * 5000),
        *("file:///../x", "file:///a/%2e%2e/x", "file:///a%5C..%5Cx", "file:////etc/x", "file:///C:x", "file:///a%00"),
    ],
)
def test_what_is_missing_hidden_or_climbs_out_is_not_found(server, version, code, uri):
    with pytest.raises(RpcError) as refusal:
        Client(server, version=version).read(uri)
    assert (refusal.value.code, refusal.value.data) == (code, {"uri": uri})


def test_failures_are_protocol_errors(server):
    client = Client(server)
    assert code_of(lambda: client.read("notes://broken")) == -32603
    assert code_of(lambda: client.read("notes://by-id/one")) == -32602
    assert code_of(lambda: client.prompt("review")) == -32602
    assert code_of(lambda: client.prompt("review", code="")) == -32602
    assert code_of(lambda: client.prompt("nothing")) == -32602


@pytest.mark.parametrize(
    "uri", ["no scheme/{id}", "a://{id", "a://{id}{style}", "a://{+id}/{+style}", "a://{id*}", "a://{x}/{id}", "a://"]
)
def test_a_template_that_cannot_serve_its_function_fails_at_registration(uri):
    with pytest.raises((TypeError, ValueError)):
        Server("test", resources={uri: note})


@given(st.text("ab-/ é%?", min_size=1).filter(lambda text: text[0] != "/"), st.text("ab-/ é%?", min_size=1))
def test_matching_undoes_expansion(name, query):
    uri = f"a://{quote(name, safe='')}/x/{quote(name)}?q={quote(query, safe='')}"
    assert UriTemplate("a://{name}/x/{+path}{?q}").match(uri) == {"name": name, "path": name, "q": query}


def test_many_variables_in_one_segment_do_not_make_matching_slow():
    assert UriTemplate("a://{a}-{b}-{c}-{d}-{e}-{f}!").match("a://" + "-" * 4000) is None


def test_prompts(server):
    client = Client(server)
    assert client.request("prompts/list")["prompts"][0]["arguments"] == [
        {"name": "code", "description": "What to review.", "required": True},
        {"name": "language", "required": False},
    ]
    assert client.prompt("review", code="1")["messages"] == [
        {"role": "user", "content": {"type": "text", "text": "Review this go: 1"}},
        {"role": "assistant", "content": {"type": "text", "text": "Gladly."}},
    ]


@pytest.mark.parametrize("version", ["2025-11-25", MODERN])
def test_a_resource_can_be_async_and_ask(version):
    server = Server("test")

    @server.resource("a://b")
    async def asked(context: Context):
        return context.roots()

    assert Client(server, version=version, roots=lambda _: {"roots": []}).read("a://b")["contents"][0]["text"] == "[]"


def complete(client, key, name, typed):
    ref = {"type": "ref/resource", "uri": key} if ":" in key else {"type": "ref/prompt", "name": key}
    return client.request("completion/complete", ref=ref, argument={"name": name, "value": typed})["completion"]


def test_completion(server):
    client = Client(server)
    assert complete(client, "review", "language", "P") == {"values": ["python", "perl"], "total": 2, "hasMore": False}
    assert complete(client, "review", "code", "")["values"] == []
    many = complete(client, "notes://by-id/{id}{?style}", "id", "")
    assert (len(many["values"]), many["total"], many["hasMore"]) == (100, 150, True)
    assert code_of(lambda: complete(client, "nothing", "id", "")) == -32602
    assert code_of(lambda: client.request("completion/complete", ref={})) == -32602
    with pytest.raises(TypeError, match="'cdoe'"):
        Prompt(review, complete={"cdoe": []})


def test_a_guard_covers_reading_suggestions_and_subscriptions():
    files = Resource(lambda path: path, needs=Access("read", paths="path"), complete={"path": ["docs/a", "keys/b"]})
    grants = {"ann": Grant(["docs/**"], allow=["read"])}
    server = Server("test", resources={"file:///{+path}": files}, guard=grants.get, notifies=True)
    client = Client(server, version="2025-11-25", principal="ann")
    assert client.read("file:///docs//a")["contents"][0]["text"] == "docs/a"
    assert complete(client, "file:///{+path}", "path", "")["values"] == ["docs/a"]
    assert code_of(lambda: client.read("file:///keys/b")) == -32602
    assert code_of(lambda: client.request("resources/subscribe", uri="file:///keys/b")) == -32602
    assert code_of(lambda: complete(Client(server, principal="bob"), "file:///{+path}", "path", "")) == -32602
    with pytest.raises(TypeError, match="must declare"):
        server.prompts["review"] = review
    with pytest.raises(TypeError, match="no `guard`"):
        Server("test", resources={"file:///{+path}": files})


def test_a_completer_is_given_only_paths_that_the_caller_may_read():
    symbols = {"symbol": lambda typed, others: [f"a symbol of {others['path']}"]}
    explain = Prompt(lambda path, symbol: symbol, needs=Access("read", paths="path"), complete=symbols)
    client = Client(Server("test", prompts={"explain": explain}, guard=lambda _: Grant("docs/**", allow="read")))

    def suggest(**others):
        ref, argument = {"type": "ref/prompt", "name": "explain"}, {"name": "symbol", "value": ""}
        return client.request("completion/complete", ref=ref, argument=argument, context={"arguments": others})

    assert suggest(path="./docs/a")["completion"]["values"] == ["a symbol of docs/a"]
    assert code_of(lambda: suggest(path="keys/b")) == code_of(suggest) == -32602


def test_a_guard_is_not_dodged_by_leaving_a_path_out_nor_by_being_set_late():
    def walk(path: str | None = None):
        return "walked"

    grant = Grant("docs/**", allow="read", expires_at=time.time() + 3600)
    client = Client(
        Server("test", tools={"walk": Tool(walk, needs=Access("read", paths="path"))}, guard=lambda _: grant)
    )
    assert "isError" not in client.call("walk", path="docs")
    assert "out-of-scope" in client.call("walk")["content"][0]["text"]
    late = Server("test", tools={"walk": walk})
    late._catalog.guard = lambda _: grant
    assert Client(late).call("walk", path="docs")["isError"]


@pytest.mark.parametrize("glob", ["**/*.{pem,key}", "**.pem"])
def test_a_prohibition_that_would_not_mean_what_it_seems_to_is_refused(glob):
    with pytest.raises(InvalidGlob):
        Prohibition(glob)


def test_the_test_client_hears_changes_in_the_modern_era_too(server):
    client = Client(server)
    client.subscribe("notes://0")
    server.resource_updated("notes://0")
    del server.prompts["review"]
    assert [each["method"].split("/", 1)[1] for each in client.notifications] == [
        "resources/updated",
        "prompts/list_changed",
    ]


def test_a_legacy_client_hears_of_list_changes_unasked_and_of_updates_while_subscribed(server):
    client = Client(server, version="2025-11-25")
    server.tools["new"] = lambda: 0
    del server.prompts["review"]
    client.subscribe("notes://0")
    server.resource_updated("notes://0")
    server.resource_updated("notes://all")
    client.request("resources/unsubscribe", uri="notes://0")
    server.resource_updated("notes://0")
    assert [(each["method"], each["params"]) for each in client.notifications] == [
        ("notifications/tools/list_changed", {}),
        ("notifications/prompts/list_changed", {}),
        ("notifications/resources/updated", {"uri": "notes://0"}),
    ]
    assert code_of(lambda: client.request("resources/subscribe", uri="notes://private")) == -32002


def test_a_modern_client_hears_only_what_its_listen_names_until_it_cancels():
    with Pipe("-m", "conformance.everything") as server:
        wanted = {"promptsListChanged": True, "resourceSubscriptions": ["test://static-text", "test://nothing"]}
        server.send(id="w", method="subscriptions/listen", params={"notifications": wanted, "_meta": ENVELOPE})
        honoured = server.receive()["params"]["notifications"]
        assert honoured == wanted | {"resourceSubscriptions": ["test://static-text"]}

        def first_after_changing(kind):
            server.send(id=1, method="tools/call", params={"name": f"test_trigger_{kind}_change", "_meta": ENVELOPE})
            return server.receive()

        assert "result" in first_after_changing("tool")
        assert first_after_changing("prompt")["params"] == {"_meta": {"io.modelcontextprotocol/subscriptionId": "w"}}
        assert "result" in server.receive()
        server.send(method="notifications/cancelled", params={"requestId": "w"})
        assert "result" in first_after_changing("prompt")
        for uris in ("test://static-text", ["test://static-text"] * 1001):
            reply = server.request(
                "subscriptions/listen", notifications={"resourceSubscriptions": uris}, _meta=ENVELOPE
            )
            assert reply["error"]["code"] == -32602


@pytest.mark.parametrize(
    ("template", "uri", "values"),
    [
        ("file:///docs{?path}", "file:///docs?path=../../secret", None),
        ("file:///docs{?name}", "file:///docs?name=%2Fetc%2Fpasswd", None),
        ("docs://read{?file}", "docs://read?file=C%3Asecret", None),
        ("docs://find{?q}", "docs://find?q=a%2F..%2F..", None),
        ("docs://find{?q}", "docs://find?q=%2Fhelp", {"q": "/help"}),
        ("user://{id}", "user://u%3A42", {"id": "u:42"}),
        ("user://{id}", "user://C%3A%5Csecret", None),
        ("file:///notes/año/{name}", "file:///notes/a%C3%B1o/%C3%A9", {"name": "é"}),
        ("file:///notes/a%c3%b1o/{name}", "file:///n%6Ftes/año/é", {"name": "é"}),
        ("a://{x}3{y}", "a://%C3%A93b", {"x": "é", "y": "b"}),
    ],
)
def test_a_variable_is_refused_only_if_it_could_leave_a_folder_and_any_spelling_matches(template, uri, values):
    assert UriTemplate(template).match(uri) == values


def test_a_plain_resource_is_found_in_any_spelling():
    client = Client(Server("test", resources={"file:///my año": lambda: "Found."}))
    assert client.read("file:///my%20a%C3%B1o")["contents"][0]["text"] == "Found."


def test_a_resources_contents_keep_their_meta():
    server = Server("test", resources={"a://b": lambda: EmbeddedResource("a://b", "c", meta={"k": 1})})
    assert Client(server).read("a://b")["contents"][0]["_meta"] == {"k": 1}
    assert "_meta" not in Client(server, version="2025-03-26").read("a://b")["contents"][0]

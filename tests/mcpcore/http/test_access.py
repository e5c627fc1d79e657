"""Who may reach the server, and as whom."""

import asyncio
import http.client
import json

import pytest

from mcpcore import OAuth, Principal, Tool
from tests.mcpcore.web import Web, outcome, serving, under_uvicorn, under_werkzeug

pytestmark = pytest.mark.slow

USERS = {"a-token": "ann", "b-token": "bob"}


def test_web_pages_are_kept_out_unless_allowed(start):
    web = Web(start(public=True, allowed_hosts=["mcp.example"], allowed_origins=["https://app.example"]))
    for host, status in [("localhost:1", 200), ("[::1]", 200), ("MCP.example:443", 200), ("localhost.example", 421)]:
        assert web.modern("tools/list", host=host).status == status
    for origin in ("https://evil.example", "null", "http://localhost@evil.example", "http://127.0.0.1.evil.example"):
        assert web.modern("tools/list", origin=origin).status == 403
    assert "access-control-allow-origin" not in web.modern("tools/list", origin="http://localhost:6274").headers
    for response in (
        web.send("OPTIONS", origin="https://app.example"),
        web.modern("tools/list", origin="https://app.example"),
    ):
        assert (response.status, response.headers["access-control-allow-origin"]) == (200, "https://app.example")


async def look_up(token):
    return USERS.get(token)


@pytest.mark.parametrize("authenticate", [USERS.get, look_up])
def test_a_bearer_token_gives_a_principal_and_its_view_of_the_tools(start, authenticate):
    url = start(authenticate=authenticate)
    ann, bob = Web(url, authorization="Bearer a-token"), Web(url, authorization="bearer b-token")
    assert outcome(ann.modern("tools/call", {"name": "whoami"})) == (200, "ann")
    assert outcome(ann.modern("tools/call", {"name": "wipe"})) == (200, "wiped")
    assert outcome(bob.modern("tools/call", {"name": "wipe"})) == (200, -32602)
    assert b"wipe" not in bob.modern("tools/list").read()
    for header in (None, "Bearer", "Bearer wrong", "Basic a-token", "Bearer é"):
        assert Web(url, authorization=header).modern("tools/list").status == 401
    session = ann.initialize().headers["mcp_session_id"]
    assert bob.legacy("ping", mcp_session_id=session).status == 404
    assert ann.legacy("ping", authorization=None).status == 401


def test_a_verifier_that_says_false_or_raises_lets_nobody_in(start):
    url = start(authenticate=lambda token: int(token) == 7)
    assert [Web(url, authorization=f"Bearer {token}").modern("tools/list").status for token in "78x"] == [200, 401, 500]


def test_a_principal_that_does_not_say_who_it_is_is_a_fault_of_the_server(start, caplog):
    assert Web(start(authenticate=lambda token: object()), authorization="Bearer x").modern("tools/list").status == 500
    assert "give object a __str__" in caplog.text


def test_oauth_metadata_and_challenge(start):
    oauth = OAuth("https://mcp.example/mcp", ["https://login.example"], ["notes:read"])
    web = Web(start(authenticate=USERS.get, oauth=oauth))
    assert web.modern("tools/list", authorization="Bearer wrong").headers["www-authenticate"] == (
        'Bearer realm="mcp", error="invalid_token", '
        'resource_metadata="https://mcp.example/.well-known/oauth-protected-resource/mcp", scope="notes:read"'
    )
    assert json.load(web.send("GET", path="/.well-known/oauth-protected-resource/mcp")) == {
        "resource": "https://mcp.example/mcp",
        "authorization_servers": ["https://login.example"],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["notes:read"],
    }


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"host": "0.0.0.0"}, "pass `authenticate`"),
        ({"host": ""}, "pass `authenticate`"),
        ({"oauth": OAuth("https://a.example", ["https://login.example"])}, "has to verify"),
        ({"allowed_origins": "https://a.example"}, "are lists"),
        ({"allowed_origins": ["*"]}, "no Origin is"),
        ({"allowed_origins": ["https://a.example/"]}, "no Origin is"),
        ({"allowed_hosts": ["https://a.example"]}, "no Host is"),
        ({"authenticate": "a-token"}, "is a function"),
        ({"path": "mcp"}, "does not start"),
        ({"health": "/mcp/"}, "a path of its own"),
        ({"public": "false"}, "True or False"),
        ({"public": True, "authenticate": USERS.get}, "only one of"),
    ],
)
def test_unsafe_or_mistaken_settings_are_refused_before_binding(server, options, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        server.listen(0, **options)


@pytest.mark.parametrize(
    ("options", "status"),
    [({}, 403), ({"identify": lambda scope: "ann"}, 200), ({"identify": lambda scope: None}, 403)],
)
def test_asgi_without_authentication_serves_only_loopback(server, options, status):
    app = server.asgi(**options)

    async def as_if_on_a_network(scope, receive, send):
        await app(scope | {"server": ("192.0.2.1", 80)}, receive, send)

    with under_uvicorn(as_if_on_a_network) as origin:
        assert Web(f"{origin}/mcp").modern("tools/list").status == status


@pytest.mark.parametrize(
    "headers",
    [
        {"x_forwarded_for": "192.0.2.7"},
        {"forwarded": "for=192.0.2.7"},
        {"x_real_ip": "192.0.2.7"},
        {"host": "mcp.example"},
    ],
    ids=lambda headers: next(iter(headers)),
)
def test_a_request_through_a_proxy_needs_authentication_or_public(start, headers):
    refused = Web(start(allowed_hosts=["mcp.example"])).modern("tools/list", **headers)
    assert (refused.status, b"public=True" in refused.read()) == (403, True)
    for options in ({"public": True}, {"authenticate": USERS.get}):
        web = Web(start(allowed_hosts=["mcp.example"], **options), authorization="Bearer a-token")
        assert web.modern("tools/list", **headers).status == 200


def test_a_request_from_a_bare_nginx_needs_authentication_or_public(start, monkeypatch):
    monkeypatch.setattr(http.client.HTTPConnection, "_http_vsn_str", "HTTP/1.0")
    assert Web(start()).modern("tools/list").status == 200
    refused = Web(start(), connection="close").modern("tools/list")
    assert (refused.status, b"public=True" in refused.read()) == (403, True)
    assert Web(start(public=True), connection="close").modern("tools/list").status == 200


@pytest.mark.parametrize(("address", "status"), [(None, 403), (("192.0.2.1", None), 403), (("/run/mcp", None), 200)])
def test_an_asgi_host_has_to_say_that_a_request_is_local(server, address, status):
    app = server.asgi()

    async def host(scope, receive, send):
        await app(scope | {"server": address}, receive, send)

    with under_uvicorn(host) as origin:
        assert Web(f"{origin}/mcp").modern("tools/list").status == status


@pytest.mark.parametrize(
    ("address", "options", "status"), [("192.0.2.1", {}, 403), ("", {}, 403), ("", {"public": True}, 200)]
)
def test_a_wsgi_host_has_to_say_that_a_request_is_local(server, address, options, status):
    app = server.wsgi(**options)
    with under_werkzeug(lambda environ, respond: app(environ | {"REMOTE_ADDR": address}, respond)) as origin:
        assert Web(f"{origin}/mcp").modern("tools/list").status == status


@pytest.mark.parametrize("transport", ["asgi", "wsgi"])
@pytest.mark.parametrize(("user", "expected"), [("ann", (200, "ann")), (None, (403, -32600))])
def test_identify_may_be_async(server, transport, user, expected):
    async def identify(request):
        await asyncio.sleep(0)
        return user

    with serving(transport, server, identify=identify) as url:
        assert outcome(Web(url).modern("tools/call", {"name": "whoami"})) == expected


def test_a_health_probe_needs_no_token_and_may_name_any_host(start):
    web = Web(start(health="/health", authenticate=USERS.get))
    assert json.load(web.send("GET", path="/health", host="192.0.2.1:8000")) == {"status": "ok"}
    assert web.send("HEAD", path="/health").status == 200
    assert web.send("POST", "{}", path="/health").status == 404
    assert Web(start()).send("GET", path="/health").status == 404


def test_oauth_needs_an_authorization_server():
    with pytest.raises(ValueError, match="needs an authorization server"):
        OAuth("https://mcp.example/mcp", [])


TOKENS = {
    "narrow": Principal("ann", ["notes:read"]),
    "wide": Principal("ann", "notes:read notes:write"),
    "claims": {"sub": "bob", "scope": "notes:write notes:read"},
    "longer": Principal("eve", "notes:read notes:write-nothing"),
    "bare": "eve",
}


@pytest.fixture
def scoped(start, server, seen):
    server.tools["save"] = Tool(lambda: seen.append("saved") or "saved", scopes=["notes:read", "notes:write"])
    server.tools["hidden"] = Tool(lambda: "found", scopes=["admin"], visible=lambda principal: False)
    return start(authenticate=TOKENS.get, oauth=OAuth("https://mcp.example/mcp", ["https://login.example"]))


@pytest.mark.parametrize("token", ["narrow", "longer", "bare"])
def test_a_token_that_lacks_a_tools_scope_is_told_every_scope_that_it_needs(scoped, seen, token):
    response = Web(scoped, authorization=f"Bearer {token}").modern("tools/call", {"name": "save"})
    assert (response.status, seen) == (403, [])
    assert response.headers["www-authenticate"] == (
        'Bearer realm="mcp", error="insufficient_scope", '
        'resource_metadata="https://mcp.example/.well-known/oauth-protected-resource/mcp", '
        'scope="notes:read notes:write"'
    )


def test_a_legacy_session_goes_on_with_a_wider_token(scoped, seen):
    web = Web(scoped, authorization="Bearer narrow").initialize("2025-03-26")
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "save"}}
    assert [web.post(call).status, web.send("POST", json.dumps([call])).status, seen] == [403, 403, []]
    assert outcome(web.post(call, authorization="Bearer wide")) == (200, "saved")


def test_scopes_may_be_a_tokens_claims_and_do_not_reveal_a_hidden_tool(scoped):
    web = Web(scoped, authorization="Bearer claims")
    assert outcome(web.modern("tools/call", {"name": "save"})) == (200, "saved")
    assert outcome(web.modern("tools/call", {"name": "hidden"})) == (200, -32602)


@pytest.mark.parametrize("scopes", ["admin", ["two words"], [""], ['quote"'], ["line\nbreak"]])
def test_a_scope_that_could_not_stand_in_a_header_is_refused(scopes):
    with pytest.raises(ValueError, match="scopes are a list of words"):
        Tool(lambda: None, scopes=scopes)

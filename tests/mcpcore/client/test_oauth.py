"""OAuth against a small authorization server. The official suite tests the many forms of discovery and registration."""

import json
import sys
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest

from mcpcore.client import AuthorizationError, Client, ClientCredentials, ConnectionLost, OAuth
from mcpcore.client.discovery import Discovery, parse_challenge
from mcpcore.client.fetch import Sockets
from tests.mcpcore.client.support import Handler, http_server


class World:
    """An MCP server whose tool "write" needs the scope of that name, and its authorization server."""

    def __init__(self):
        self.tokens, self.grants, self.consents, self.metadata, self.lifetime = {}, [], [], {}, 3600

    def serve_mcp(self, request):
        if request.command == "GET":
            return request.respond(200, {"resource": self.mcp.url, "authorization_servers": [self.issuer.origin]})
        scopes = self.tokens.get(request.headers.get("authorization", "").removeprefix("Bearer "))
        if scopes is None:
            return request.respond(401, www_authenticate='Bearer scope="read"')
        if request.headers["mcp-name"] == "write" and "write" not in scopes:
            return request.respond(403, www_authenticate='Bearer error="insufficient_scope", scope="write"')
        return request.serve_modern()

    def serve_issuer(self, request):
        path, _, query = request.path.partition("?")
        if path == "/registration":
            return request.respond(201, {"client_id": "registered"})
        if path == "/authorization":
            self.consents.append(asked := dict(parse_qsl(query)))
            return request.respond(
                302, location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
            )
        if path == "/token":
            return self.issue(request, dict(parse_qsl(request.body)))
        endpoints = {
            f"{name}_endpoint": f"{self.issuer.origin}/{name}" for name in ("authorization", "token", "registration")
        }
        metadata = {"issuer": self.issuer.origin, "code_challenge_methods_supported": ["S256"], **endpoints}
        return request.respond(200, metadata | self.metadata)

    def issue(self, request, form):
        if form["grant_type"] == "authorization_code":
            challenge = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
            form["scope"] = self.consents[-1]["scope"] if challenge == self.consents[-1]["code_challenge"] else None
        elif form["grant_type"] == "refresh_token":
            form["scope"] = "read" if form["refresh_token"] == f"refresh-{len(self.grants)}" else None
        if form["scope"] is None or form["resource"] != self.mcp.url:
            return request.respond(400, {"error": "invalid_grant"})
        self.grants.append(form["grant_type"])
        self.tokens[token := f"access-{len(self.grants)}"] = form["scope"].split()
        refresh = {"refresh_token": f"refresh-{len(self.grants)}"} if form["grant_type"] != "client_credentials" else {}
        return request.respond(
            200, {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime, **refresh}
        )


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda url: build_opener(ProxyHandler({})).open(url).close())
    world = World()
    with http_server(world.serve_mcp) as world.mcp, http_server(world.serve_issuer) as world.issuer:
        yield world


def test_the_user_signs_in_with_the_browser_and_again_for_a_wider_scope(world):
    with Client(world.mcp.url, auth=OAuth()) as client:
        client.call("read")
        client.call("write")
    assert [consent["scope"] for consent in world.consents] == ["read", "read write"]
    assert [request.path for request in world.issuer.requests].count("/registration") == 1
    assert not any("authorization" in request.headers for request in world.issuer.requests)


def test_a_refused_token_is_refreshed_once_for_all_threads(world):
    with Client(world.mcp.url, auth=OAuth()) as client, ThreadPoolExecutor(4) as pool:
        world.tokens.clear()
        assert list(pool.map(client.call, "abcd")) == [{"content": []}] * 4
    assert world.grants == ["authorization_code", "refresh_token"]


def test_a_refresh_token_that_is_no_longer_good_leads_to_a_new_sign_in(world):
    with Client(world.mcp.url, auth=OAuth()) as client:
        world.tokens.clear()
        world.grants.append("a refresh by someone else")
        client.call("read")
    assert len(world.consents) == 2


def test_tokens_are_stored_only_where_the_caller_says(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Client(world.mcp.url, auth=OAuth()).close()
    assert list(tmp_path.iterdir()) == []

    for _ in range(2):
        Client(world.mcp.url, auth=OAuth(store="tokens.json")).close()
    assert len(world.consents) == 2
    assert [file.name for file in tmp_path.iterdir()] == ["tokens.json"]
    assert sys.platform == "win32" or Path("tokens.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_file_of_version_1_opens_and_its_expired_token_is_never_sent(world, tmp_path, encoding):
    sample = Path(__file__).with_name("tokens-1.json").read_text()
    sample = sample.replace("ORIGIN", world.mcp.origin).replace("ISSUER", world.issuer.origin)
    (file := tmp_path / "tokens.json").write_text(sample, encoding)
    Client(world.mcp.url, auth=OAuth(store=file)).close()
    assert [request.headers["authorization"] for request in world.mcp.requests] == ["Bearer access-1"]
    assert json.loads(file.read_text())["servers"][world.mcp.url]["refresh_token"] == "refresh-1"


@pytest.mark.parametrize("content", ['{"name": "my app"}', "not JSON", '{"version": 2, "servers": {}}'])
def test_a_file_of_another_kind_is_not_overwritten(world, tmp_path, content):
    (file := tmp_path / "package.json").write_text(content)
    with pytest.raises(AuthorizationError, match=r"package\.json"):
        Client(world.mcp.url, auth=OAuth(store=file))
    assert file.read_text() == content


def test_a_token_goes_to_no_other_server(world):
    auth = OAuth()
    Client(world.mcp.url, auth=auth).close()
    with http_server(Handler.serve_modern) as other:
        Client(other.url, auth=auth).close()
    assert "authorization" not in other.requests[0].headers


def test_client_credentials_need_no_user_and_are_not_stored(world):
    auth = ClientCredentials("robot", "s3cret", issuer=world.issuer.origin, store=(store := {}))
    with Client(world.mcp.url, auth=auth) as client:
        client.call("write")
    assert (world.grants, world.consents) == (["client_credentials"] * 2, [])
    assert world.issuer.requests[-1].headers["authorization"] == "Basic cm9ib3Q6czNjcmV0"
    assert "s3cret" not in json.dumps(store)


def test_a_secret_goes_only_to_its_issuer(world):
    with pytest.raises(AuthorizationError, match=r"not https://login\.example"):
        Client(world.mcp.url, auth=ClientCredentials("robot", "s3cret", issuer="https://login.example"))
    assert world.issuer.requests == []
    with pytest.raises(ValueError, match="the issuer that it may be sent to"):
        OAuth("app", "s3cret")


def test_a_secret_follows_no_redirect(world):
    with (
        http_server(Handler.serve_modern) as other,
        http_server(lambda it: it.respond(307, location=other.url)) as moved,
    ):
        world.metadata = {"token_endpoint": moved.url}
        with pytest.raises(AuthorizationError, match="which is not followed"):
            Client(world.mcp.url, auth=ClientCredentials("robot", "s3cret", issuer=world.issuer.origin))
    assert other.requests == []


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ("code=c&state=other", "state of this sign-in"),
        ("error=access_denied&state={state}", "refused: 'access_denied'"),
    ],
)
def test_a_redirect_that_grants_nothing_is_an_error(world, query, told):
    def authorize(url):
        return "app://back?" + query.format_map(dict(parse_qsl(urlsplit(url).query)))

    with pytest.raises(AuthorizationError, match=told):
        Client(world.mcp.url, auth=OAuth(redirect_uri="app://back", authorize=authorize))
    assert world.grants == []


def test_an_authorization_server_without_pkce_is_refused(world):
    world.metadata = {"code_challenge_methods_supported": ["plain"]}
    with pytest.raises(AuthorizationError, match="PKCE"):
        Client(world.mcp.url, auth=OAuth())


NAMES = {"mcp.example": ["8.8.8.8"], "login.example": ["8.8.4.4"], "localhost": ["127.0.0.1"], "corp": ["10.0.0.1"]}
NAMES |= {"inside.example": ["10.0.0.2"], "home.example": ["::1"], "both.example": ["10.0.0.3", "8.8.4.4"]}


@pytest.fixture
def follow(monkeypatch):
    """Has a server name the URL of its metadata, and returns the addresses that are tried. None is connected to."""
    tried = []

    def look_up(host, *_, **__):
        return [(0, 0, 0, "", (address, 0)) for address in ([host] if ":" in host else NAMES.get(host, []))]

    def refuse(address, *_):
        tried.append(address[0])
        raise ConnectionRefusedError

    def follow(url, server="https://mcp.example", reached=(), issuer=None):
        found = Discovery(server, Sockets(), issuer)
        found.sockets.reached.update(reached)
        with pytest.raises(ConnectionLost):
            found.post(url, {}, "a=b", "access_token") if issuer else found.discover(url)
        return tried

    monkeypatch.setattr("socket.getaddrinfo", look_up)
    monkeypatch.setattr("socket.create_connection", refuse)
    monkeypatch.setattr("urllib.request.getproxies", dict)
    return follow


@pytest.mark.parametrize("url", ["http://login.example/a", "http://unknown/a", "file:///a", "javascript:alert(1)"])
def test_a_remote_server_may_name_only_https_urls(follow, url):
    with pytest.raises(AuthorizationError, match="needs an https URL"):
        follow(url)


@pytest.mark.parametrize(
    "host",
    [
        *("localhost", "127.1", "2130706433", "0.0.0.0", "app.localhost.", "[::ffff:127.0.0.1]", "home.example"),
        *("10.0.0.5", "192.168.1.1", "100.64.0.1", "[fd00::1]", "[::ffff:10.0.0.5]", "inside.example"),
        *("169.254.1.1", "[fe80::1]", "127.0.0.1.", "10.0.0.5.", "localhost."),
    ],
)
def test_a_public_server_may_name_no_internal_address(follow, host):
    with pytest.raises(AuthorizationError, match="may not name the internal address"):
        follow(f"https://{host}/a")
    found = Discovery("https://mcp.example", Sockets(), None)
    found.metadata = {"authorization_endpoint": f"https://{host}/a"}
    with pytest.raises(AuthorizationError, match="may not name the internal address"):
        found.endpoint("authorization")


@pytest.mark.parametrize("host", ["10.0.0.5\\.login.example", "%31%30.0.0.5", "10.0.0.5\uff3c.login.example"])
def test_a_host_that_a_browser_would_read_as_another_is_refused(follow, host):
    with pytest.raises(AuthorizationError, match="needs an https URL"):
        follow(f"https://{host}/a")


def test_a_server_behind_the_proxy_cannot_pass_for_one_on_this_machine(follow, monkeypatch):
    monkeypatch.setattr("mcpcore.client.fetch._tunnel", lambda *_: Mock())
    found = Discovery("https://home.example", Sockets(Mock()), None)
    found.sockets.connect(("https", "home.example", 443), None)
    with pytest.raises(AuthorizationError, match="internal address"):
        found.post("http://localhost/token", {}, "a=b", "access_token")


@pytest.mark.parametrize(("host", "addresses"), [("both.example", ["8.8.4.4"]), ("unknown.example", [])])
def test_only_the_addresses_that_were_checked_are_tried(follow, host, addresses):
    assert follow(f"https://{host}/a") == addresses


def test_a_private_server_may_name_a_private_address_and_none_that_is_nearer(follow):
    assert follow("https://inside.example/a", "https://corp") == ["10.0.0.2"]
    for host in ("169.254.1.1", "localhost"):
        with pytest.raises(AuthorizationError, match="internal address"):
            follow(f"https://{host}/a", "https://corp")


def test_a_server_that_answered_in_public_cannot_pass_for_a_private_one(follow):
    with pytest.raises(AuthorizationError, match="internal address"):
        follow("https://inside.example/a", "https://corp", reached=[("corp", "8.8.8.8")])


def test_an_issuer_that_the_caller_names_may_be_private(follow):
    assert follow("https://inside.example/token", issuer="https://corp") == ["10.0.0.2"]


def test_only_the_bearer_challenge_is_read():
    header = r'Basic realm="a, scope=b", Bearer error=invalid_token, scope="x \"y\"", DPoP scope="z"'
    assert parse_challenge(header) == {"error": "invalid_token", "scope": 'x "y"'}


@pytest.mark.parametrize(
    "damage", [{"client": 3}, {"client": {"redirect_uri": ""}}, {"expires_at": "soon"}, {"scopes": 3}, {"issuer": None}]
)
def test_a_damaged_entry_leads_to_a_new_sign_in(world, damage):
    Client(world.mcp.url, auth=OAuth(store=(store := {}))).close()
    store[world.mcp.url] |= damage
    Client(world.mcp.url, auth=OAuth(store=store)).close()
    assert len(world.consents) == 2


def test_a_user_does_not_act_with_a_programs_stored_token(world):
    robot = ClientCredentials("robot", "s3cret", issuer=world.issuer.origin, store=(store := {}))
    Client(world.mcp.url, auth=robot).close()
    Client(world.mcp.url, auth=OAuth(store=store)).close()
    assert world.grants == ["client_credentials", "authorization_code"]


@pytest.mark.parametrize(
    "damage",
    [
        {"access_token": "a\nb"},
        {"access_token": "\u20ac"},
        {"access_token": "old", "refresh_token": None, "scopes": [[]]},
        {"access_token": "old", "refresh_token": "\ud800"},
        {"access_token": "old", "token_endpoint": "no URL"},
        {
            "access_token": "old",
            "refresh_token": None,
            "client": {"client_id": "a", "auth_method": "none", "redirect_uri": 1},
        },
    ],
)
def test_a_damaged_stored_entry_leads_to_a_new_sign_in(world, damage):
    store = {}
    Client(world.mcp.url, auth=OAuth(store=store)).close()
    store[world.mcp.url] |= damage
    Client(world.mcp.url, auth=OAuth(store=store)).close()
    assert store[world.mcp.url]["access_token"] == "access-2"
    assert len(world.consents) == 2

"""What is particular to WSGI: the request's thread, and hosts that have only one."""

import asyncio
import json
import threading

import pytest
from flask import Flask, g, request

from mcpcore import Context, Tool
from tests.mcpcore.web import Web, events, outcome, under_werkzeug
from tests.support import eventually

HELLO = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}


@pytest.fixture
def site(server):
    app, mcp = Flask("site"), server.wsgi(identify=lambda environ: g.user)

    @app.before_request
    def sign_in():
        g.user, g.thread = request.headers.get("user"), threading.current_thread()

    app.add_url_rule("/mcp", view_func=lambda: mcp, methods=["GET", "POST", "DELETE"])
    return app


def where():
    return f"{g.user}, {g.thread is threading.current_thread()}"


def where_with_context(context: Context):
    return where()


def where_after_asking(context: Context):
    context.elicit("Sure?")
    return where()


@pytest.mark.parametrize("tool", [Tool(where), Tool(where_with_context), Tool(where, concurrent=True)])
def test_a_plain_tool_runs_on_the_requests_thread_in_the_applications_context(server, site, tool):
    server.tools["where"] = tool
    with under_werkzeug(site) as origin:
        web = Web(f"{origin}/mcp", user="ann")
        assert outcome(web.modern("tools/call", {"name": "where"})) == (200, "ann, True")
        assert outcome(web.initialize().legacy("tools/call", {"name": "where"})) == (200, "ann, True")
        assert web.modern("tools/list", user=None).status == 403


def test_a_tool_that_asked_goes_on_in_the_context_of_the_request_that_answers(server, site):
    server.tools["where"] = Tool(where_after_asking, read_only=True)
    with under_werkzeug(site) as origin:
        web = Web(f"{origin}/mcp", user="ann").initialize(elicitation={})
        stream = events(web.legacy("tools/call", {"name": "where"}))
        web.post({"id": next(stream)["id"], "result": {"action": "accept"}})
        assert next(stream)["result"]["content"][0]["text"] == "ann, True"


def test_a_body_that_the_application_has_read_is_named_as_the_cause(site):
    site.before_request(lambda: request.get_data() and None)
    response = site.test_client().post("/mcp", json=HELLO, headers={"user": "ann"})
    assert (response.status_code, "already read it" in response.text) == (400, True)


def test_a_host_with_one_thread_is_never_held_by_a_stream_or_a_question(server):
    with under_werkzeug(server.wsgi(), threaded=False) as origin:
        web = Web(f"{origin}/mcp")
        assert outcome(web.modern("subscriptions/listen", {"notifications": {}})) == (404, -32601)
        assert web.initialize(elicitation={}).send("GET").status == 405
        assert json.load(web.legacy("tools/call", {"name": "confirm"}))["result"]["isError"]


def test_a_slow_call_becomes_a_stream_and_is_cancelled_when_its_client_leaves(server, seen, monkeypatch):
    @server.tool
    async def forever():
        try:
            await asyncio.Future()
        finally:
            seen.append("cancelled")

    monkeypatch.setattr("mcpcore.http.wsgi.KEEP_ALIVE_SECONDS", 0.05)
    with under_werkzeug(server.wsgi()) as origin:
        Web(f"{origin}/mcp").modern("tools/call", {"name": "forever"}).leave()
        eventually(lambda: seen)


def test_several_workers_without_a_secret_are_warned_of(server, caplog):
    app = server.wsgi()
    with under_werkzeug(lambda environ, respond: app(environ | {"wsgi.multiprocess": True}, respond)) as origin:
        Web(f"{origin}/mcp").initialize()
    assert caplog.text.count("give the Server a `secret`") == 1

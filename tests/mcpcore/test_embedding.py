"""The programs of the page on embedding, with the real libraries that they use."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from mcpcore import Result, Server, Tool
from mcpcore.testing import Client
from tests.mcpcore.stdio.messages import text
from tests.support import ROOT, Pipe

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def example(name):
    page = (ROOT / "docs/library/embedding.md").read_text("utf-8")
    return re.search(rf"Save this as `{name}`\.\n\n```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1]


class Site(BaseHTTPRequestHandler):
    """Answers with the path, and notes each connection."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.connections.add(self.client_address)
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.path)))
        self.end_headers()
        self.wfile.write(self.path.encode())


def test_the_tools_of_an_asyncio_application_share_its_queue_and_its_connection_pool():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site, Pipe("-c", example("crawler.py")) as crawler:
        site.connections = set()
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}"
        assert text(crawler.call("fetch", url=f"{url}/menu")) == "/menu"
        sizes = json.loads(text(crawler.call("measure", pages=[f"{url}/a", f"{url}/bc"])))
        assert sizes == {f"{url}/a": 2, f"{url}/bc": 3}
        assert len(site.connections) == 1
        assert (crawler.close(), crawler.stderr) == (0, "")
        site.shutdown()


def query(outcome: str):
    with trace.get_tracer("shop").start_as_current_span("query"):
        pass
    return {"found": "rows", "refused": Result("no", is_error=True)}[outcome]


async def query_async(outcome: str):
    return query(outcome)


@pytest.mark.parametrize("tool", [query, query_async, Tool(query, concurrent=True)], ids=["plain", "async", "pool"])
@pytest.mark.parametrize(("outcome", "status"), [("found", "UNSET"), ("refused", "ERROR"), ("raised", "ERROR")])
def test_a_span_continues_the_clients_trace_and_is_the_parent_of_the_tools_own(tool, outcome, status, monkeypatch):
    exporter, provider, page = InMemorySpanExporter(), TracerProvider(), {}
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    exec(example("tracing.py"), page)
    client = Client(Server("shop", tools={"orders": tool}, around=page["traced"]))
    client.request(
        "tools/call", name="orders", arguments={"outcome": outcome}, _meta={"traceparent": f"00-{TRACE}-{PARENT}-01"}
    )
    inner, span = exporter.get_finished_spans()
    assert (span.name, span.status.status_code.name) == ("tool orders", status)
    assert (span.context.trace_id, span.parent.span_id) == (int(TRACE, 16), int(PARENT, 16))
    assert inner.parent.span_id == span.context.span_id

"""The library on stdio beside its peers, timed from outside as a client sees it. Every reply is checked."""

import json
import statistics
import subprocess
import threading
from functools import partial
from pathlib import Path
from time import perf_counter, sleep

from tests.benchmarks import peers
from tests.benchmarks.tables import against, medians, print_by_library, print_table
from tests.support import ENVELOPE

LIBRARIES = ["mcpcore", "turbomcp", "zeromcp", "TypeScript SDK", "Python SDK", "FastMCP"]
MODERN_LIBRARIES = ["mcpcore", "TypeScript SDK", "Python SDK", "FastMCP"]


class Timed:
    """A server that has been started, greeted and asked for its tools."""

    def __init__(self, library, workload, modern=False):
        command = peers.command(library, workload)
        self._meta = {"_meta": ENVELOPE} if modern else {}
        self._last_id = 0
        began = perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(command, env=peers.ENVIRONMENT, **pipes)
        if modern:
            self.round_trip(self.line("server/discover"))
        else:
            client = {"name": "bench", "version": "0"}
            self.round_trip(self.line("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client))
            self._write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        _, listing = self.round_trip(self.line("tools/list"))
        self.start_ms = (perf_counter() - began) * 1e3
        self.tools = json.loads(listing)["result"]["tools"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def line(self, method, **params):
        self._last_id += 1
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params | self._meta}
        return json.dumps(request, ensure_ascii=False).encode() + b"\n"

    def round_trip(self, line, pause=0):
        if pause:
            sleep(pause)
        began = perf_counter()
        self._write(line)
        reply = self._process.stdout.readline()
        return perf_counter() - began, reply

    def latency(self, count, method, params, is_right, pause=0):
        """The median seconds of a request, or None if this library gets it wrong or hangs up."""
        try:
            timed = [self.round_trip(line, pause) for line in [self.line(method, **params) for _ in range(count)]]
        except BrokenPipeError:
            return None
        if all(reply and is_right(json.loads(reply).get("result") or {}) for _, reply in timed):
            return statistics.median(seconds for seconds, _ in timed)
        return None

    def pipelined(self, count):
        """Calls a second, when the client does not wait for replies."""
        first = self._last_id + 1
        requests = b"".join(
            self.line("tools/call", name="add", arguments={"a": first + n, "b": 1}) for n in range(count)
        )
        writer = threading.Thread(target=self._write, args=[requests])
        began = perf_counter()
        writer.start()
        chunks, lines = [], 0
        while lines < count:
            chunks.append(self._process.stdout.read1())
            assert chunks[-1], "the server ended"
            lines += chunks[-1].count(b"\n")
        seconds = perf_counter() - began
        for reply in map(json.loads, b"".join(chunks).splitlines()):
            assert says(str(reply["id"] + 1))(reply["result"])
        return count / seconds

    def parallel(self, count, method, params):
        """The seconds until all of several requests, sent at once, are answered."""
        began = perf_counter()
        self._write(b"".join(self.line(method, **params) for _ in range(count)))
        replies = [self._process.stdout.readline() for _ in range(count)]
        seconds = perf_counter() - began
        assert all(says("done")(json.loads(reply)["result"]) for reply in replies)
        return seconds

    def ping_behind(self, method, params, delay):
        """The seconds that a ping takes when it is sent `delay` seconds after a slow request."""
        slow = self.line(method, **params)
        if delay:
            self._write(slow)
            sleep(delay)
        seconds, reply = self.round_trip((b"" if delay else slow) + self.line("ping"))
        assert json.loads(reply)["result"] == {}
        assert says("done")(json.loads(self._process.stdout.readline())["result"])
        return seconds

    def resident_mb(self):
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) / 1024

    def _write(self, data):
        self._process.stdin.write(data)
        self._process.stdin.flush()


def says(text):
    return lambda result: not result.get("isError") and result.get("content", [{}])[0].get("text") == text


def tool(name, **arguments):
    return "tools/call", {"name": name, "arguments": arguments}


def echo(unit, size):
    text = unit * (size // len(unit.encode()))
    return max(3, min(200, 10**7 // size)), *tool("echo", text=text), says(text)


def headline(library, modern=False):
    with Timed(library, "small", modern) as server:
        figures = {"Start, ms": server.start_ms, "Memory, MB": server.resident_mb()}
        call = server.latency(500, *tool("add", a=1, b=2), says("3"))
        return figures | {
            "One call, µs": call * 1e6,
            "Pipelined, calls/s": server.pipelined(min(30_000, int(0.5 / call))),
        }


CODE, PROSE = 'if name == "x":\n\treturn [1, 2]  # a line of code\n', "Un café, 一杯咖啡, чашка кофе.\n"
ORDER = {"customer": "c", "items": [{"sku": f"s{n}", "quantity": 2, "price": 1.5} for n in range(20)]}
WIDE = {
    "Nested dataclasses, 20 items": (200, *tool("total", order=ORDER), says("40")),
    "10,000-row result": (5, *tool("report"), lambda result: "Customer 9999" in result["content"][0]["text"]),
    "A tool that raises": (200, *tool("fail"), lambda result: result.get("isError")),
    "An async tool": (200, *tool("later", text="x"), says("x")),
    "A resource by template": (
        200,
        "resources/read",
        {"uri": "notes://by-name/a"},
        lambda result: "note a" in str(result),
    ),
    "A prompt": (
        200,
        "prompts/get",
        {"name": "review", "arguments": {"code": "a"}},
        lambda result: "review a" in str(result),
    ),
    **{
        f"Echo {label}, {script}": echo(unit, size)
        for label, size in (("1 KB", 10**3), ("1 MB", 10**6), ("10 MB", 10**7))
        for script, unit in (("ASCII", CODE), ("not ASCII", PROSE))
    },
}


def widened(library):
    with Timed(library, "many") as server:
        assert len(server.tools) == 500
        figures = {"Start with 500 tools": server.start_ms}
        figures["A call among 500 tools"] = server.latency(200, *tool("search_499", query="q"), says("q")) * 1e3
    with Timed(library, "small") as server:
        figures["A call after a pause of 1 ms"] = server.latency(200, *tool("add", a=1, b=2), says("3"), 0.001) * 1e3
    with Timed(library, "wide") as server:
        timings = {name: server.latency(*case) for name, case in WIDE.items()}
    return figures | {name: seconds * 1e3 for name, seconds in timings.items() if seconds}


def while_blocked(library):
    slow = tool("block", seconds=0.1)
    with Timed(library, "blocking") as server:
        for name in ("block", "block_beside"):
            server.parallel(1, *tool(name, seconds=0))
        timings = {
            "Ten calls that block for 200 ms": server.parallel(10, *tool("block_beside", seconds=0.2)),
            "A ping 20 ms into a slow call": statistics.median(server.ping_behind(*slow, 0.02) for _ in range(3)),
            "A ping sent with a slow call": statistics.median(server.ping_behind(*slow, 0) for _ in range(3)),
        }
    return {name: seconds * 1e3 for name, seconds in timings.items()}


def print_by_workload(title, figures):
    rows = {key: [against(figures, name, key) for name in figures] for key in figures["mcpcore"]}
    print_table(title, list(figures), rows)


def main():
    """Returns the headline figures."""
    figures = medians(15, {name: partial(headline, name) for name in ["floor", *LIBRARIES]})
    print_by_library("Two tools, 2025-06-18", figures)

    measures = {name: partial(headline, name, modern=True) for name in MODERN_LIBRARIES}
    measures["mcpcore, 2025-06-18"] = partial(headline, "mcpcore")
    print_by_library("Two tools, 2026-07-28", medians(7, measures))

    print_by_workload("Other work, ms", medians(3, {name: partial(widened, name) for name in LIBRARIES}))

    measures = {name: partial(while_blocked, name) for name in ("mcpcore", "Python SDK")}
    print_by_workload("While a plain tool blocks, ms", medians(5, measures))

    with Timed("mcpcore", "small") as server:
        sizes = [server.pipelined(100_000) and server.resident_mb() for _ in range(10)]
    print(f"\nMemory is {sizes[0]:.2f} MB after 100,000 calls, and {sizes[-1]:.2f} MB after 1,000,000.")
    return figures


if __name__ == "__main__":
    main()

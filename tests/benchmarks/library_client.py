"""Our clients beside the official Python client, all against the same mcpcore server."""

import os
import subprocess
import time
from functools import partial

from tests.benchmarks import peers
from tests.benchmarks.tables import medians, print_by_library
from tests.mcpcore.web import accepts_connections
from tests.support import eventually, free_port

ROUNDS = 5
CLIENTS = {
    "mcpcore": ("client_of_mcpcore.py", "blocking"),
    "mcpcore, async": ("client_of_mcpcore.py", "async"),
    "Python SDK": ("client_of_python_sdk.py", "async"),
}


def measure(script, kind, calls, target):
    command = [peers.python(), peers.SERVERS / script, kind, str(calls), *target]
    start = time.perf_counter()
    with subprocess.Popen(command, env=peers.ENVIRONMENT, stdout=subprocess.PIPE, text=True) as client:
        assert client.stdout.readline() == "3\n"
        first = time.perf_counter() - start
        return {"Launch to first result, ms": first * 1e3, "One call, µs": float(client.stdout.readline()) * 1e6}


def compare(title, calls, target):
    figures = medians(ROUNDS, {name: partial(measure, *client, calls, target) for name, client in CLIENTS.items()})
    print_by_library(title, figures)


def main():
    compare("Client, over stdio", 2000, peers.command("mcpcore", "small"))
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # which children inherit
    try:
        compare("Client, over stdio, on one core", 2000, peers.command("mcpcore", "small"))
    finally:
        os.sched_setaffinity(0, cores)
    with subprocess.Popen(peers.command("mcpcore", "small", port := free_port()), stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: accepts_connections(port))
            compare("Client, over HTTP", 500, [f"http://127.0.0.1:{port}/mcp"])
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

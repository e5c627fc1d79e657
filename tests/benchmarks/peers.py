"""Installs the libraries that we are measured against, and gives the command that serves a workload on each."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.support import ROOT

HOME = Path(tempfile.gettempdir()) / "mcpcore-benchmarks"
SERVERS = Path(__file__).parent / "servers"
PYTHON_PEERS = ["mcp==2.4.1", "fastmcp==4.2.12", "zeromcp==1.10.3", "turbomcp==0.3.0", "uvicorn[standard]", "gunicorn"]
NODE_PEERS = ["@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/node@2.1.3", "zod@4", "node@24.24.0"]
SCRIPTS = {
    "floor": "with_nothing.py",
    "floor, ASGI": "with_nothing_asgi.py",
    "floor, WSGI": "with_nothing_wsgi.py",
    "mcpcore": "with_mcpcore.py",
    "mcpcore, ASGI": "with_mcpcore_asgi.py",
    "mcpcore, WSGI": "with_mcpcore_wsgi.py",
    "turbomcp": "with_turbomcp.py",
    "zeromcp": "with_zeromcp.py",
    "TypeScript SDK": "with_typescript_sdk.mjs",
    "Python SDK": "with_python_sdk.py",
    "FastMCP": "with_fastmcp.py",
}
# As users run it: with cached bytecode and buffered streams.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


@cache
def python():
    """One environment for every Python server, ours installed afresh, so that all start from the same interpreter."""
    interpreter = HOME / "python/bin/python"
    if not interpreter.exists():
        _quietly(sys.executable, "-m", "venv", HOME / "python")
    _quietly(interpreter, "-m", "pip", "install", *PYTHON_PEERS)
    _quietly(interpreter, "-m", "pip", "install", "--force-reinstall", "--no-deps", ROOT)
    _quietly(interpreter, "-m", "compileall", SERVERS)
    return interpreter


@cache
def node():
    _quietly("npm", "install", "--prefix", HOME / "node", *NODE_PEERS)
    return HOME / "node/node_modules/.bin/node"


def command(library, workload, *rest):
    script = SERVERS / SCRIPTS[library]
    if script.suffix == ".mjs":
        return [node(), shutil.copy(script, HOME / "node"), workload, *map(str, rest)]
    return [python(), script, workload, *map(str, rest)]


def _quietly(*words):
    run = subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    if run.returncode:
        raise SystemExit(run.stdout + run.stderr)

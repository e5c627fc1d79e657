import asyncio
import json
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import ElicitResult

from tests.mcpcore import greeter
from tests.mcpcore.web import TRANSPORTS, serving
from tests.support import MODERN, ROOT

pytestmark = pytest.mark.slow

ARGUMENTS = ["-m", "tests.mcpcore.greeter"]
EXPECTED = {"tools": ["greet"], "result": {"text": "Hello, Ann"}, "progress": [1, 2]}
in_each_mode = pytest.mark.parametrize(
    ("mode", "version"), [("legacy", "2025-11-25"), ("auto", MODERN), (MODERN, MODERN)]
)


@pytest.fixture(params=["stdio", *TRANSPORTS])
def url(request):
    if request.param == "stdio":
        yield None
    else:
        with serving(request.param, greeter.server) as address:
            yield address


@in_each_mode
def test_the_python_client_lists_and_completes_a_call_with_progress_and_an_elicitation(url, mode, version):
    progress = []

    async def answer(context, params):
        return ElicitResult(action="accept", content={"name": "Ann"})

    async def on_progress(done, total, message):
        progress.append(done)

    async def converse():
        command = StdioServerParameters(command=sys.executable, args=ARGUMENTS, cwd=ROOT)
        target = url or stdio_client(command, errlog=sys.__stderr__)
        async with Client(target, mode=mode, elicitation_callback=answer) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            result = await client.call_tool("greet", {"greeting": "Hello"}, progress_callback=on_progress)
            return {"version": client.protocol_version, "tools": tools, "result": result.structured_content}

    assert asyncio.run(converse()) | {"progress": progress} == EXPECTED | {"version": version}


@in_each_mode
def test_the_typescript_client_lists_and_completes_a_call_with_progress_and_an_elicitation(
    node_bin, url, mode, version
):
    command = [node_bin / "node", "tests/mcpcore/greet.mjs", mode, *([url] if url else [sys.executable, *ARGUMENTS])]
    output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True, timeout=120).stdout
    assert json.loads(output) == EXPECTED | {"version": version}

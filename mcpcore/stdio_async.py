"""MCP on stdin and stdout, for a program that has an event loop of its own."""

from asyncio import current_task
from contextlib import nullcontext

from jsonrpc_stdio import Stdio

from .engine.loops import off_loop
from .features.catalog import Catalog
from .sigterm import put_off_sigterm
from .stdio import StdioRunner


async def serve_async(catalog: Catalog, ordered: bool) -> None:
    """Serves on a thread of its own, with coroutines on the running loop, until the input ends or this is cancelled."""
    task, stopping = current_task(), False
    assert task

    def interrupt() -> None:
        task.get_loop().call_soon_threadsafe(lambda: stopping or task.cancel())

    with put_off_sigterm(interrupt) if catalog.lifespan else nullcontext(), Stdio() as pipe:
        runner = StdioRunner(catalog, pipe, ordered)
        try:
            await runner.start_async(catalog)
            await off_loop(runner.serve)
        finally:
            stopping = True
            runner.abandon()
            await off_loop(runner.stop)

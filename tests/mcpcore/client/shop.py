"""A server with something of everything, for the client's tests. Run as a program, it serves stdio."""

import asyncio
import os
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from mcpcore import Context, Image, Server, ToolError


@dataclass
class Delivery:
    street: str
    express: bool = False


def build(**options):
    server = Server("shop", notifies=True, page_size=2, **options)
    cancelled = []

    @server.tool
    def add(a: int, b: int) -> int:
        """Adds two numbers.

        A listing shows only the first line.
        """
        return a + b

    @server.tool
    def echo(text: str, note: str | None = None, size: Literal["1", "2"] = "1", tags: list[int] | None = None):
        return {"text": text, "note": note, "size": size, "tags": tags}

    @server.tool
    def weekday(day: date, region: Annotated[str, {"x-mcp-header": "Region"}] = "") -> str:
        return f"{day:%A}{region}"

    @server.tool
    def refuse():
        raise ToolError("Sold out.")

    @server.tool(replay=True)
    def order(context: Context) -> str:
        delivery = context.elicit("Where to?", Delivery).content
        return f"{delivery.street}, {context.sample('Thank them.').text}, {len(context.roots())} roots"

    @server.tool
    async def pack(context: Context) -> str:
        context.log("Packing")
        for done in (1, 2):
            context.progress(done, 2, "boxes")
        return "Packed."

    @server.tool
    async def wait(context: Context, seconds: float = 600) -> str:
        context.progress(0)
        try:
            await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            cancelled.append(seconds)
            raise
        return "Done."

    @server.tool
    def count_cancelled() -> int:
        return len(cancelled)

    @server.tool
    def restock():
        server.resource_updated("stock://tea")
        server.prompts["thank"] = server.prompts["thank"]

    @server.tool
    def variable(name: str) -> str:
        return os.environ.get(name, "unset")

    @server.tool
    def photo():
        return Image(b"\x89PNG\0", "image/png")

    server.resources["stock://tea"] = lambda: "12 tins"
    server.resources["stock://logo"] = lambda: b"\x89PNG\0"

    @server.resource("orders://{number}")
    def an_order(number: str) -> str:
        return f"Order {number}"

    @server.prompt(complete={"name": ["Ann", "Anton", "Bob"]})
    def thank(name: str) -> str:
        return f"Thank {name}."

    return server


if __name__ == "__main__":
    build().serve_stdio()

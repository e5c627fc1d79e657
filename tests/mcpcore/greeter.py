"""The server that the official clients talk to."""

from dataclasses import dataclass

from mcpcore import Context, Server

server = Server("greeter")


@dataclass
class Name:
    name: str


@dataclass
class Greeting:
    text: str


@server.tool(read_only=True)
def greet(greeting: str, context: Context) -> Greeting:
    """Greet the user."""
    name = context.elicit("Who are you?", Name).content.name
    context.progress(1, 2)
    context.progress(2, 2)
    return Greeting(f"{greeting}, {name}")


if __name__ == "__main__":
    server.serve_stdio()

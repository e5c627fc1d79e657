"""The two tools that every server in the stdio benchmark offers."""

from mcpcore import Server


def add(a: int, b: int) -> str:
    """Add two integers."""
    return str(a + b)


def echo(text: str) -> str:
    """Return the text."""
    return text


server = Server("bench", tools={"add": add, "echo": echo})

if __name__ == "__main__":
    server.serve_stdio()

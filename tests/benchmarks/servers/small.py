"""Two tools."""


def add(a: int, b: int) -> str:
    """Add two integers."""
    return str(a + b)


def echo(text: str) -> str:
    """Return the text."""
    return text


TOOLS, RESOURCES, PROMPTS = [add, echo], {}, []

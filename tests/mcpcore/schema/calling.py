"""Ways to call one function as a tool."""

from mcpcore import Server, Tool
from mcpcore.testing import Client

NO_DEFAULT = object()
REFUSED = object()


def client_for(function, version="2026-07-28", **options):
    return Client(Server("test", tools={"f": Tool(function, **options)}), version=version)


def call(function, **arguments):
    """The text of the result."""
    return client_for(function).call("f", **arguments)["content"][0]["text"]


def function_of(hint, default=NO_DEFAULT):
    """A function of one parameter, `value`, which keeps what it is given in its list `received`."""

    def function(value):
        function.received.append(value)

    function.received = []
    function.__annotations__["value"] = hint
    function.__defaults__ = None if default is NO_DEFAULT else (default,)
    return function


def received(hint, default=NO_DEFAULT, /, **arguments):
    function = function_of(hint, default)
    text = call(function, **arguments)
    assert function.received or text.startswith("Invalid arguments"), text
    return function.received[0] if function.received else REFUSED


def schema_of(hint, default=NO_DEFAULT):
    return Tool(function_of(hint, default)).input_schema["properties"]["value"]

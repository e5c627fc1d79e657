"""The client that the official conformance suite tests: `python -m conformance.everything_client URL`.

It uses all that the server lists, whatever the scenario. The suite passes credentials and arguments in the environment.
"""

import argparse
import json
import os
import sys
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from mcpcore.client import Client, ClientCredentials, ClientError, OAuth, RpcError

METADATA_URL = "https://conformance-test.local/client-metadata.json"  # the suite compares it, and never fetches it
SAMPLED = {"role": "assistant", "content": {"type": "text", "text": "Hello."}, "model": "none"}
EXAMPLES = {"string": "text", "number": 1, "integer": 1, "boolean": True, "object": {}, "array": []}


def _get(url: str) -> tuple[str, bytes]:
    """Returns where a URL redirects to, and its body."""
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=10)) as connection:
        connection.request("GET", parts._replace(scheme="", netloc="").geturl())
        response = connection.getresponse()
        return response.getheader("location", ""), response.read()


def _auth(url: str, scenario: str, context: dict[str, Any]) -> OAuth:
    if "client-credentials" in scenario:  # the suite does not say who issued the secret, as a real deployment would
        parts = urlsplit(url)
        _, metadata = _get(parts._replace(path=f"/.well-known/oauth-protected-resource{parts.path}").geturl())
        issuer = json.loads(metadata)["authorization_servers"][0]
        return ClientCredentials(context["client_id"], context.get("client_secret", ""), issuer=issuer)
    return OAuth(
        context.get("client_id"),
        context.get("client_secret"),
        issuer=context.get("issuer"),
        client_metadata_url=METADATA_URL,
        redirect_uri="http://localhost:3000/callback",
        authorize=lambda url: _get(url)[0],  # the suite's user consents at once
    )


def _use_everything(client: Client, context: dict[str, Any]) -> None:
    tools = client.list_tools()
    for call in context.get("toolCalls") or [_example_call(tool, tools) for tool in tools]:
        client.call_tool(call["name"], call["arguments"])
    if "resources" in client.hello["capabilities"]:
        for resource in client.list_resources():
            client.read(resource["uri"])
    if "prompts" in client.hello["capabilities"]:
        for prompt in client.list_prompts():
            client.prompt(prompt["name"])


def _example_call(tool: dict[str, Any], tools: list[dict[str, Any]]) -> dict[str, Any]:
    schema = tool["inputSchema"]
    arguments = {name: EXAMPLES.get(schema["properties"][name].get("type")) for name in schema.get("required", ())}
    if "schema" in schema.get("properties", ()):  # such a tool wants the first tool's schema back, as it arrived
        arguments["schema"] = tools[0]["inputSchema"]
    return {"name": tool["name"], "arguments": arguments}


def main() -> None:
    parser = argparse.ArgumentParser("python -m conformance.everything_client", description=__doc__)
    parser.add_argument("url", metavar="URL", help="the server that the suite has started")
    url = parser.parse_args().url
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    version = os.environ.get("MCP_CONFORMANCE_PROTOCOL_VERSION", "")
    try:
        with Client(
            url,
            version=version if "2024" < version < "2026" else None,  # the client finds the modern era by itself
            auth=_auth(url, os.environ.get("MCP_CONFORMANCE_SCENARIO", ""), context),
            elicit=lambda _: {"action": "accept", "content": {}},
            sample=lambda _: SAMPLED,
            roots=lambda _: {"roots": []},
        ) as client:
            _use_everything(client, context)
    except (ClientError, RpcError, ValueError) as error:
        sys.exit(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()

"""The command `mcpcore`, which lists and uses what an MCP server offers."""

from __future__ import annotations

import argparse
import io
import json
import os
import signal
import sys
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from jsonrpc_stdio import RpcError, decode

from .. import __version__
from .clients import Client
from .connection import DEFAULT_TIMEOUT
from .errors import ClientError
from .listed_tools import local_target
from .untrusted import field, printable

if TYPE_CHECKING:
    from .clients import Options
    from .untrusted import Json

EPILOG = """\
examples:
  mcpcore list -- python calc.py
  mcpcore call add a=1 b=2 -- python calc.py
  mcpcore read notes://today --url https://example.com/mcp --oauth

exit status:
  0  success
  1  the server answered with an error
  2  bad usage, or no answer"""
# Each action: what it does, and the name of its operand.
_ACTIONS = {
    "list": ("list the server's tools, resources and prompts", ""),
    "call": ("call a tool", "NAME"),
    "read": ("read a resource", "URI"),
    "prompt": ("get a prompt", "NAME"),
}


def main() -> int:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = _parser()
    given, command = parser.parse_intermixed_args(words[:split]), words[split + 1 :]
    operand = _ACTIONS[given.action][1]
    name, *pairs = given.words if operand and given.words else ["", *given.words]
    if operand and not name:
        parser.error(f"{given.action} needs a {operand}")
    if pairs and operand != "NAME":
        parser.error(f"unexpected {pairs[0]!r}: the server's command goes after --")
    if bool(given.url) == bool(command):
        parser.error("name the server either with --url URL or with -- COMMAND...")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in signal.Signals:  # the server has a process group of its own, so we must unwind to take it along
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        arguments = _table(pairs, "=", "an argument is key=value")
        with Client(given.url or command, **_options(given)) as client:
            result = _perform(client, given.action, name, arguments)
    except RpcError as error:
        if given.json:
            print(json.dumps({"error": error.as_json()}, indent=2))
        print(printable(f"mcpcore: {error.message} (error {error.code})"), file=sys.stderr)
        return 1
    except (ClientError, ValueError, TypeError) as error:
        parser.exit(2, printable(f"mcpcore: {error}\n"))
    try:
        for part in [json.dumps(result, indent=2)] if given.json else _shown(given.action, result):
            _write(part)
    except BrokenPipeError:  # the reader has seen enough; Python would flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1 if result.get("isError") else 0


def _parser() -> argparse.ArgumentParser:
    actions = (
        f"  {f'{name} {it}' + ' [key=value...]' * (it == 'NAME'):28}{text}" for name, (text, it) in _ACTIONS.items()
    )
    parser = argparse.ArgumentParser(
        prog="mcpcore",
        usage="%(prog)s ACTION [options] (--url URL | -- COMMAND...)",
        description="\n".join(["Use an MCP server from the command line.\n\nactions:", *actions]),
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("action", choices=_ACTIONS, metavar="ACTION", help=argparse.SUPPRESS)
    add("words", nargs="*", default=[], help=argparse.SUPPRESS)
    add("--url", help="the server's address")
    add("--json", action="store_true", help="print the result as JSON")
    add("--timeout", type=float, default=DEFAULT_TIMEOUT, metavar="SECONDS", help="the longest wait (default: 60)")
    add("--verbose", action="store_true", help="show the server's logs, progress and stderr on stderr")
    add("--protocol", metavar="VERSION", help="speak this revision of MCP (default: the server's newest)")
    add("--token", help="a bearer token for the URL")
    add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="a header for the URL; may be repeated")
    add("--oauth", action="store_true", help="sign in with the browser if the server asks")
    add("--oauth-store", metavar="FILE", help="as --oauth, and keep the tokens in this file")
    add("--oauth-issuer", metavar="URL", help="as --oauth, and use only this authorization server")
    add("--version", action="version", version=f"mcpcore {__version__}")
    return parser


def _table(pairs: list[str], separator: str, rule: str) -> dict[str, str]:
    table = {}
    for pair in pairs:
        key, found, value = pair.partition(separator)
        if not (key and found) or key in table:
            raise ValueError(f"{key!r} is given twice" if key in table else f"{rule}, which {key!r} is not")
        table[key] = value
    return table


def _options(given: argparse.Namespace) -> Options:
    headers = {name: value.strip() for name, value in _table(given.header, ":", "a header is NAME: VALUE").items()}
    options: Options = {"timeout": given.timeout, "version": given.protocol, "token": given.token}
    options["headers"] = headers or None
    if given.oauth or given.oauth_store or given.oauth_issuer:
        from .oauth import OAuth

        options["auth"] = OAuth(store=given.oauth_store, issuer=given.oauth_issuer)
    if given.verbose:
        options["log_level"] = "debug"
        options["on_notification"] = lambda message: _tell(f"{message['method']} {json.dumps(message['params'])}\n")
    if given.verbose and not given.url:
        options["stderr"] = _tell
    if sys.stdin and sys.stdin.isatty():
        options["elicit"] = _ask_user
    return options


def _perform(client: Client, action: str, name: str, arguments: dict[str, str]) -> Json:
    if action == "read":
        return client.read(name)
    if action == "prompt":
        return client.prompt(name, **arguments)
    if action == "call":
        tools = client.list_tools() if arguments else []
        schema = field(next((tool for tool in tools if tool.get("name") == name), {}), "inputSchema", dict)
        properties = field(schema, "properties", dict)
        return client.call_tool(
            name, {key: _typed(text, properties.get(key), schema) for key, text in arguments.items()}
        )
    offered = field(client.hello, "capabilities", dict)
    return {
        "tools": client.list_tools() if "tools" in offered else [],
        "resources": client.list_resources() if "resources" in offered else [],
        "resourceTemplates": client.list_resource_templates() if "resources" in offered else [],
        "prompts": client.list_prompts() if "prompts" in offered else [],
    }


def _types(schema: object, root: Json, depth: int = 3) -> list[str]:
    """Returns the JSON types that a schema names, as far as a glance can tell."""
    if not isinstance(schema, dict) or not depth:
        return []
    named = field(schema, "type", list) or [schema.get("type")]
    if any(isinstance(choice, str) for choice in [*field(schema, "enum", list), schema.get("const")]):
        named.append("string")
    target = local_target(root, field(schema, "$ref", str))
    branches = [target, *(branch for key in ("anyOf", "oneOf", "allOf") for branch in field(schema, key, list)[:20])]
    named += [kind for branch in branches for kind in _types(branch, root, depth - 1)]
    return list(dict.fromkeys(kind for kind in named if isinstance(kind, str)))


def _typed(text: str, schema: object, root: Json) -> object:
    """Text stays text where the schema wants a string. Elsewhere it is read as JSON, if it is JSON."""
    if set(_types(schema, root)) - {"null"} != {"string"}:
        with suppress(RpcError):
            return decode(text.encode(errors="replace"))
    return text


def _shown(action: str, result: Json) -> Iterator[str | bytes]:
    if action == "list":
        yield from _listing(result)
    elif action == "prompt":
        for message in field(result, "messages", list):
            yield f"{field(message, 'role', str)}: {_block(field(message, 'content', dict))}"
    elif action == "call":
        yield from map(_block, field(result, "content", list))
        if not result.get("content") and "structuredContent" in result:
            yield json.dumps(result["structuredContent"], indent=2, ensure_ascii=False)
    else:
        for contents in field(result, "contents", list):
            try:
                raw = (blob := field(contents, "blob", str)) and not sys.stdout.isatty()
                yield b64decode(blob) if raw else _block(contents)
            except ValueError:
                yield _block(contents)


def _block(block: object) -> str:
    block = field(block, "resource", dict) or block
    if isinstance(block, dict) and isinstance(block.get("text"), str):
        return str(block["text"])
    size = len((field(block, "data", str) or field(block, "blob", str)).rstrip("=")) * 3 // 4
    facts = [field(block, key, str) for key in ("type", "uri", "mimeType")]
    return f"[{', '.join(filter(None, [*facts, f'{size:,} bytes' if size else '']))}]"


def _listing(lists: Json) -> Iterator[str]:
    for kind, items in lists.items():
        if items:
            yield f"{kind.replace('Templates', ' templates').capitalize()}:"
        for item in items:
            yield f"  {item.get('uri') or item.get('uriTemplate') or _signature(item)}"
            if description := field(item, "description", str).strip():
                yield f"      {description.splitlines()[0]}"
    if not any(lists.values()):
        yield "The server lists nothing."


def _signature(item: Json) -> str:
    schema = field(item, "inputSchema", dict)
    parameters = [
        f"{name}{'' if name in field(schema, 'required', list) else '?'}: {' | '.join(_types(it, schema)) or 'any'}"
        for name, it in field(schema, "properties", dict).items()
    ]
    parameters += [
        field(it, "name", str) + "?" * (not field(it, "required", bool)) for it in field(item, "arguments", list)
    ]
    return f"{item.get('name')}({', '.join(parameters)})"


def _write(part: str | bytes) -> None:
    if isinstance(part, bytes):
        sys.stdout.buffer.write(part)
    else:
        print(printable(part) if sys.stdout.isatty() else part, end="" if part.endswith("\n") else "\n")
    sys.stdout.flush()


def _tell(text: str) -> None:
    print(printable(text), end="", file=sys.stderr, flush=True)


def _ask_user(question: Json) -> Json:
    """Puts the server's question to the person at the terminal."""
    schema, content = field(question, "requestedSchema", dict), {}
    visit = f"Visit {question['url']}\n" if "url" in question else ""
    _tell(f"The server asks: {question.get('message')}\n{visit}Accept? [y/N] ")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        return {"action": "decline"}
    for name, member in field(schema, "properties", dict).items():
        _tell(f"{name} ({' | '.join(map(str, field(member, 'enum', list) or _types(member, schema)))}): ")
        if text := sys.stdin.readline().rstrip("\n"):
            content[name] = _typed(text, member, schema)
    return {"action": "accept"} if visit else {"action": "accept", "content": content}

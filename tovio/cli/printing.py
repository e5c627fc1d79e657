"""Results as a person reads them."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

# Agents write messages, tasks and names, which must not be able to drive the terminal.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def as_text(result: dict[str, Any]) -> str:
    text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], "\n".join(_lines(result)))
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    for name, value in facts.items():
        if isinstance(value, dict) or (isinstance(value, list) and value and isinstance(value[0], dict)):
            yield f"{name}:"
            for item in [value] if isinstance(value, dict) else value:
                bullet = "  " if item is value else "- "
                yield from ((bullet if number == 0 else "  ") + line for number, line in enumerate(_lines(item)))
        elif value is not None:
            first, *rest = _word(value).split("\n")
            yield f"{name}: {first}"
            yield from (f"  | {line}" for line in rest)


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) or "none") if isinstance(value, list) else str(value)


def client_config(name: str, root: str, token: str) -> str:
    # -P keeps the client's working directory, where an agent's files may be, off the module path.
    server = {
        "command": sys.executable,
        "args": ["-P", "-m", "tovio", "mcp", "serve"],
        "env": {"TOVIO_REPO": root, "TOVIO_TOKEN": token},
    }
    config = json.dumps({"mcpServers": {f"tovio-{name}": server}}, indent=2)
    return f"\nThe token is shown only now. Paste this into your MCP client's configuration:\n\n{config}"

"""Arguments that fail their schema: coerce the slips that clients are known for, and explain the rest."""

from __future__ import annotations

from jsonrpc_stdio import RpcError, decode

from ..errors import InvalidArguments
from .parameters import ENOUGH_VIOLATIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..jsonschema import Validator, Violation

_MAX_ROUNDS = 8  # a string that held JSON may hold more such strings
_MAX_LISTED = 20


def coerce(arguments: dict[str, Any], violations: list[Violation], validator: Validator) -> None:
    """Changes the arguments in place until they are valid, or raises `InvalidArguments`."""
    for _ in range(_MAX_ROUNDS):
        mistyped = {found.path: found for found in violations if found.keyword == "type" and found.path}
        if not sum(_coerce_value(arguments, found) for found in mistyped.values()):
            break
        violations = validator.violations(arguments)
        if not violations:
            return
    lines = [_explain(found) for found in violations[:_MAX_LISTED]]
    if len(violations) > _MAX_LISTED:
        at_least = "at least " if len(violations) >= ENOUGH_VIOLATIONS else ""
        lines.append(f"and {at_least}{len(violations) - _MAX_LISTED} more")
    raise InvalidArguments("\n- ".join(["Invalid arguments:", *lines]))


def _coerce_value(container: Any, violation: Violation) -> bool:
    """Some clients send every value as a string, and some send null for what they leave out."""
    *way, last = violation.path
    for step in way:
        container = container[step]
    value = container[last]
    if value is None and violation.optional:
        del container[last]
        return True
    if isinstance(value, str):
        try:
            container[last] = decode(value.encode(errors="surrogatepass"))
        except RpcError:
            return False
        return True
    return False


def _explain(violation: Violation) -> str:
    if violation.keyword == "additionalProperties":
        return f"{violation}; accepted: {', '.join(violation.accepted or ['none'])}"
    if violation.keyword == "required":
        wanted = violation.schema.get("properties", {}).get(violation.key)
        if isinstance(wanted, dict) and "type" in wanted:
            return f"{violation} ({wanted['type']})"
    return str(violation)

"""Corrects the slips that clients are known to make in arguments, and explains whatever else is wrong with them."""

from __future__ import annotations

from jsonrpc_stdio import RpcError, decode

from ..errors import InvalidArguments
from ..jsonschema import UnsupportedSchema, Validator
from .parameters import ENOUGH_VIOLATIONS, LISTED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from ..jsonschema import Violation
    from .builder import Load, Schema

_MAX_ROUNDS = 8  # a string that held JSON may hold more such strings
_MAX_LISTED = 20
# Keys that a client adds to every call for its own use.
_CLIENTS_KEYS = {
    "toolCallId",  # n8n
    "wait_for_previous",  # Gemini CLI
}


def coerce(
    arguments: dict[str, Any], violations: list[Violation], validator: Validator, other_keys: Mapping[str, str]
) -> None:
    """Changes the arguments in place until they are valid, or raises `InvalidArguments`.

    `other_keys` gives the listed key for each other key under which an argument may be sent.
    """
    if _correct_keys(arguments, violations, other_keys):
        violations = validator.violations(arguments)
    if violations := _correct_values(arguments, violations, validator)[1]:
        lines = list(map(_explain, violations[:_MAX_LISTED]))
        raise InvalidArguments(f"Invalid arguments:{_listing(lines, len(violations))}")


def load_again(arguments: dict[str, Any], key: str, load: Load, error: Exception, schema: Schema) -> str:
    """Gives an argument that its loader refused a second chance. Returns the lines that say what is wrong, if any.

    Our validator does not see what Pydantic validates, so the slips in such an argument come to light only now.
    """
    own = schema.get("properties", {}).get(key, {})
    if arguments[key] == "" and key not in schema.get("required", ()) and not _takes_any_text(own):
        del arguments[key]
        return ""
    from ..jsonschema.document import without_unknown

    try:
        validator = Validator(without_unknown(schema, also=("pattern", "patternProperties")), ENOUGH_VIOLATIONS)
    except UnsupportedSchema:
        return explain_refusal(key, error)
    alone = {key: arguments[key]}
    if _correct_values(alone, validator.violations(alone), validator)[0]:
        try:
            del arguments[key]
            if key in alone:
                arguments[key] = load(alone[key])
            return ""
        except (ValueError, ArithmeticError, RecursionError) as second:
            error = second
    return explain_refusal(key, error)


def _correct_keys(arguments: dict[str, Any], violations: list[Violation], other_keys: Mapping[str, str]) -> bool:
    before = set(arguments)
    for key in {found.key for found in violations if not found.path and found.key} & before:
        if key in _CLIENTS_KEYS:
            del arguments[key]
        elif key in other_keys and other_keys[key] not in arguments:
            arguments[other_keys[key]] = arguments.pop(key)
    return arguments.keys() != before


def _correct_values(
    arguments: dict[str, Any], violations: list[Violation], validator: Validator
) -> tuple[bool, list[Violation]]:
    """Returns whether anything was changed, and the violations that are left."""
    has_changed = False
    for _ in range(_MAX_ROUNDS):
        suspects = {it.path: it for it in violations if it.keyword in ("type", "enum", "const") and it.path}
        if not sum(_correct_value(arguments, found) for found in suspects.values()):
            break
        has_changed, violations = True, validator.violations(arguments)
    return has_changed, violations


def _correct_value(container: Any, violation: Violation) -> bool:
    """Some clients send every value as a string, and some send null or "" for what they leave out."""
    *way, last = violation.path
    for step in way:
        container = container[step]
    value = container[last]
    if violation.optional and (value is None or value == ""):
        del container[last]
        return True
    if isinstance(value, str) and violation.keyword == "type":
        try:
            container[last] = decode(value.encode(errors="surrogatepass"))
        except RpcError:
            return False
        return True
    return False


def _takes_any_text(schema: Schema) -> bool:
    """Whether the value is a string as such, and not a number or a date that is written as one."""
    branches = schema.get("anyOf", [schema])
    is_numeric = any(branch.get("type") == "number" for branch in branches)
    return not is_numeric and any(branch.get("type") == "string" and "format" not in branch for branch in branches)


def _explain(violation: Violation) -> str:
    if violation.keyword == "additionalProperties":
        return f"{violation}; accepted: {', '.join(violation.accepted or ['none'])}"
    if violation.keyword == "required":
        wanted = violation.schema.get("properties", {}).get(violation.key)
        if isinstance(wanted, dict) and (kind := wanted.get(LISTED, {}).get("type", wanted.get("type"))):
            return f"{violation} ({kind})"
    return str(violation)


def explain_refusal(key: str, error: Any) -> str:
    """Gives the lines that say why a loader refused the value under a key."""
    if isinstance(error, RecursionError):
        return f"\n- {key}: nested too deeply"
    if not hasattr(error, "error_count"):  # which Pydantic's `ValidationError` has
        return f"\n- {key}: {error}"
    if error.error_count() >= ENOUGH_VIOLATIONS:
        return f"\n- {key}: {error.error_count()} values are wrong"
    lines = []
    for each in error.errors(include_url=False, include_context=False, include_input=False)[:_MAX_LISTED]:
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in each["loc"][1:])
        lines.append(f"{key}{where}: {each['msg']}")
    return _listing(lines, error.error_count())


def _listing(lines: list[str], total: int) -> str:
    if total > len(lines):
        lines = [*lines, f"and {'at least ' if total >= ENOUGH_VIOLATIONS else ''}{total - len(lines)} more"]
    return "".join(f"\n- {line}" for line in lines)

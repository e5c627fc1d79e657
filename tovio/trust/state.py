"""What one commit of the trust branch holds, and its stored form, `trust.json`. Nothing here does I/O."""

import json
import re
from typing import Any, NamedTuple

from tovio.errors import require_format

FORMAT = "tovio-trust-v1"


class Member(NamedTuple):
    """One of the repository's humans. Those who were removed stay listed, so that their signatures can be read."""

    name: str
    signing_key: str
    exchange_key: str
    removed: bool = False


class Policy(NamedTuple):
    """Some paths whose files are sealed."""

    name: str
    globs: list[str]
    clearance: bool
    key: str  # the id of the key that new content is sealed with


class RationaleKey(NamedTuple):
    """The key that agents seal their rationales to, which only humans hold."""

    key: str
    exchange_key: str


class Revocation(NamedTuple):
    """A revoked token. What `tips` reach was committed before the revocation, and can still land."""

    lane: str
    time: str
    tips: list[str]


class Tombstone(NamedTuple):
    """The record that a change was obliterated."""

    change_id: str
    time: str
    by: str


class State(NamedTuple):
    """The sections of `trust.json`. Each is a mapping, so one clone's changes can be replayed onto another's."""

    humans: dict[str, Member]  # by DID
    policies: dict[str, Policy]  # by name
    retired: dict[str, str]  # a removed policy's name, by each of its globs
    keys: dict[str, str]  # a policy's name, by the id of each key that it has had
    wraps: dict[str, str]  # a wrapped key, by its id and its holder's DID
    rationale: dict[str, RationaleKey]  # under the one name "current"
    conventions: dict[str, str]  # text, by glob
    revocations: dict[str, Revocation]  # by the token's signing key
    tombstones: dict[str, Tombstone]  # by commit


_ID, _KEY = "[0-9a-f]{16}", "[0-9a-f]{64}"
# The sections that hold records, with the shape of each stored field: a type, a pattern, or a list of either.
_RECORDS: dict[str, tuple[type, dict[str, object]]] = {
    "humans": (Member, {"name": str, "signing_key": _KEY, "exchange_key": _KEY, "removed": bool}),
    "policies": (Policy, {"globs": [str], "clearance": bool, "key": _ID}),
    "rationale": (RationaleKey, {"key": _ID, "exchange_key": _KEY}),
    "revocations": (Revocation, {"lane": str, "time": str, "tips": ["[0-9a-f]{40,64}"]}),
    "tombstones": (Tombstone, {"change_id": str, "time": str, "by": str}),
}


def parse_state(text: bytes) -> State:
    """Reads a `trust.json` that anyone may have written. Raises `ValueError` if it is malformed."""
    try:
        stored = json.loads(text)
        require_format(stored["version"], FORMAT)
        state = State(*({name: _parse(s, name, value) for name, value in stored[s].items()} for s in State._fields))
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(error) from None
    if "current" not in state.rationale:
        raise ValueError("no key for rationales")
    return state


def format_state(state: State) -> bytes:
    stored = state._asdict()
    for section, (_, shapes) in _RECORDS.items():
        stored[section] = {name: {f: getattr(each, f) for f in shapes} for name, each in stored[section].items()}
    return json.dumps({"version": FORMAT, **stored}, indent=1, sort_keys=True).encode() + b"\n"


def _parse(section: str, name: str, value: Any) -> Any:
    if section not in _RECORDS:
        return _checked(value, str)
    record, shapes = _RECORDS[section]
    fields = {field: _checked(value[field], shape) for field, shape in shapes.items()}
    return Policy(_checked(name, "[A-Za-z0-9._-]{1,64}"), **fields) if record is Policy else record(**fields)


def _checked(value: Any, shape: Any) -> Any:
    if isinstance(shape, list):
        return [_checked(item, *shape) for item in _checked(value, list)]
    if not (re.fullmatch(shape, value) if isinstance(shape, str) else isinstance(value, shape)):
        raise ValueError(value)
    return value

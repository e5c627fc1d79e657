"""Which table or field is which, from one config to the next."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple


class Identity(NamedTuple):
    name: str
    id: Hashable
    explicit: bool  # the id is written in the config
    formerly: tuple[str, ...] = ()  # the names that a database has on record for it


class Trace(NamedTuple):
    """How names changed hands. Each maps a new name to the old name that had its id."""

    renames: dict[str, str]
    ambiguous: dict[str, str]  # one of the two names is used on both sides of the change
    replacements: dict[str, str]  # only the position in the list suggests a rename


def identify(items: Sequence[Mapping[str, Any]]) -> list[Identity]:
    """Omitted ids count on from the largest number that is written out, in list order."""
    last = max((item["id"] for item in items if isinstance(item.get("id"), int | float)), default=0)
    return [
        Identity(item["name"], item["id"] if "id" in item else (last := last + 1), "id" in item, tuple(formerly))
        for item in items
        for formerly in [item.get("formerly", ())]
    ]


def trace(before: Sequence[Identity], after: Sequence[Identity]) -> Trace:
    """An id that changes its name is a rename if it is written out, and no other item has either name.

    So is a return to a former name, as when a rename is undone. The name wins over an id that merely slid along the
    list, and nothing else is guessed.
    """
    old_names, new_names = {item.name for item in before}, {item.name for item in after}
    by_id = {item.id: item for item in before}
    moves = {item.name: by_id[item.id].name for item in after if by_id.get(item.id, item).name != item.name}
    found = Trace({}, {}, {})
    for item in after:
        if (old := moves.get(item.name)) is None:
            continue
        if item.name not in old_names and old not in new_names:
            is_meant = item.explicit or item.name in by_id[item.id].formerly
            (found.renames if is_meant else found.replacements)[item.name] = old
        elif item.explicit or moves.get(old) == item.name:
            found.ambiguous[item.name] = old
    return found

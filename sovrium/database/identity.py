"""Which table or field is which, from one config to the next."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple


class Identity(NamedTuple):
    name: str
    id: Hashable
    explicit: bool  # the id is written in the config


def identify(items: Sequence[Mapping[str, Any]]) -> list[Identity]:
    """Omitted ids count on from the largest number that is written out, in list order."""
    last = max((item["id"] for item in items if isinstance(item.get("id"), int | float)), default=0)
    return [Identity(item["name"], item["id"] if "id" in item else (last := last + 1), "id" in item) for item in items]


def trace(before: Sequence[Identity], after: Sequence[Identity]) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """The renames, as {new name: old name}, and the (old, new) pairs that may or may not be one.

    An id that changes its name is a rename if no other item has either name. Otherwise name and id disagree about
    whose data this is. The name wins over an id that merely slid along the list, and nothing else is guessed.
    """
    old_names, new_names = {item.name for item in before}, {item.name for item in after}
    old_name_of = {item.id: item.name for item in before}
    moves = {item.name: old_name_of[item.id] for item in after if old_name_of.get(item.id, item.name) != item.name}
    explicit = {item.name for item in after if item.explicit}
    renames, doubts = {}, []
    for new, old in moves.items():
        if new not in old_names and old not in new_names:
            renames[new] = old
        elif new in explicit or moves.get(old) == new:
            doubts.append((old, new))
    return renames, doubts

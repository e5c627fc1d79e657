"""Finds the edits that move an id which the config leaves implicit."""

from collections.abc import Iterator
from typing import Any

from sovrium.database.identity import Identity, identify
from sovrium.findings import quoted


def find(before: list[Any], after: list[Any]) -> Iterator[str]:
    """A sentence for each list that an edit renumbers, with the ids to write out. Neither config need be valid."""
    old, new = _identities(before), _identities(after)
    if _moves(old, new):
        yield f"Write out the ids that the tables have now: {_listed(old)}."
    by_name = {table["name"]: table for table in before if _is_named(table)}
    by_id = {identity.id: by_name[identity.name] for identity in old}
    for table, identity in zip(after, new, strict=False):
        former = by_name.get(identity.name) or by_id.get(identity.id, {})
        fields = _identities(former.get("fields"))
        if _moves(fields, _identities(table.get("fields"))):
            yield f"In table {quoted(identity.name)}, write out the ids that the fields have now: {_listed(fields)}."


def _moves(before: list[Identity], after: list[Identity]) -> bool:
    by_name, by_id = {item.name: item for item in before}, {item.id: item for item in before}
    for item in after:
        namesake, owner = by_name.get(item.name, item), by_id.get(item.id, item)
        if namesake.id != item.id and not (namesake.explicit and item.explicit):
            return True
        if owner.name != item.name and not item.explicit:  # it would inherit another's data without saying so
            return True
    return False


def _identities(items: Any) -> list[Identity]:
    """Nothing for a list so broken that it never had ids."""
    if not isinstance(items, list) or not all(map(_is_named, items)):
        return []
    return identify(items) if len({item["name"] for item in items}) == len(items) else []


def _is_named(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("name"), str) and isinstance(item.get("id", 0), int | str)


def _listed(items: list[Identity]) -> str:
    return ", ".join(
        f"{quoted(item.name)} is {item.id if isinstance(item.id, int) else quoted(item.id)}" for item in items
    )

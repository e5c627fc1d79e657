"""Finds the edits that move an id which the config leaves implicit."""

from collections.abc import Iterator
from typing import Any

from sovrium.database.identity import Identity, identify
from sovrium.editing.outline import is_named
from sovrium.findings import quoted


def find(before: list[Any], after: list[Any]) -> Iterator[str]:
    """A sentence for each list that an edit renumbers, with the ids to write out. Neither config need be valid."""
    old, new = _identities(before), _identities(after)
    if _moves(old, new):
        yield f"Write out the ids that the tables have now: {_listed(old)}."
    by_name = {identity.name: table for identity, table in zip(old, before, strict=True) if identity.name}
    by_id = {identity.id: by_name[identity.name] for identity in old if identity.name}
    for table, identity in zip(after, new, strict=True):
        fields = _identities((by_name.get(identity.name) or by_id.get(identity.id, {})).get("fields"))
        if identity.name and _moves(fields, _identities(table.get("fields"))):
            yield f"In table {quoted(identity.name)}, write out the ids that the fields have now: {_listed(fields)}."


def _moves(before: list[Identity], after: list[Identity]) -> bool:
    by_name = {item.name: item for item in before if item.name}
    by_id = {item.id: item for item in before if item.name}
    if _has_duplicates(before) and not _has_duplicates(after):  # a list that was never valid never had these ids
        return False
    for item in {item.name: item for item in after if item.name}.values():
        namesake, owner = by_name.get(item.name, item), by_id.get(item.id, item)
        if namesake.id != item.id and not (namesake.explicit and item.explicit):
            return True
        if owner.name != item.name and not item.explicit:  # it would inherit another's data without saying so
            return True
    return False


def _has_duplicates(items: list[Identity]) -> bool:
    names = [item.name for item in items if item.name]
    return len(set(names)) < len(names)


def _identities(items: Any) -> list[Identity]:
    """An item that is too broken to have a name still takes up its position."""
    usable = [item if is_named(item) else {"name": ""} for item in items] if isinstance(items, list) else []
    return identify([{key: item[key] for key in ("name", "id") if key in item} for item in usable])


def _listed(items: list[Identity]) -> str:
    return ", ".join(
        f"{quoted(item.name)} is {item.id if isinstance(item.id, int) else quoted(item.id)}"
        for item in items
        if item.name
    )

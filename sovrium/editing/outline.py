"""What can be told about the tables of a config that need not be valid."""

from collections.abc import Iterator, Sequence
from typing import Any

from sovrium.database.identity import identify, trace
from sovrium.model.names import sql_name

Item = dict[str, Any]

_TEXT_KEYS = ("name", "type", "relatedTable", "relationType")


def is_named(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    return isinstance(item.get("name"), str) and isinstance(item.get("id", 0), int | float | str)


def named(items: object) -> list[Item]:
    """The items of a list that have a usable name and id. Of several with one name, the first stands for all."""
    first: dict[str, Item] = {}
    for item in items if isinstance(items, list) else ():
        if is_named(item):
            first.setdefault(item["name"], item)
    return list(first.values())


def outline(tables: list[Any]) -> list[Item]:
    """Declarations that can be laid out, with no more than decides which tables and columns there are."""
    names = {table["name"] for table in named(tables)}

    def field(declared: Item) -> Item:
        kept = {"type": "long-text", **_essentials(declared)}
        if kept["type"] != "relationship" or kept.get("relatedTable") not in names:
            kept.pop("relationType", None)
            kept["type"] = kept["type"].replace("relationship", "long-text")
        return kept

    return [
        _essentials(table)
        | {"fields": [*map(field, named(table.get("fields")))], "allowDestructive": is_flagged(table)}
        for table in named(tables)
    ]


def _essentials(item: Item) -> Item:
    return {key: value for key, value in item.items() if key == "id" or (key in _TEXT_KEYS and isinstance(value, str))}


def is_flagged(table: Item) -> bool:
    return table.get("allowDestructive") is True


def pair_up(before: Sequence[Item], after: Sequence[Item]) -> Iterator[tuple[Item | None, Item | None]]:
    """Each of the `named` tables or fields with what it becomes. One that comes or goes is paired with None."""
    renames, left = (
        trace(*(identify([*map(_essentials, side)]) for side in (before, after))).renames,
        {each["name"]: each for each in before},
    )
    for item in after:
        yield left.pop(renames.get(item["name"], item["name"]), None), item
    yield from ((item, None) for item in left.values())


def flags(before: list[Any], after: list[Any]) -> Iterator[tuple[Item, str | None]]:
    """Each table that has `allowDestructive` afterwards, with its former SQL name if it had the flag before too."""
    for old, new in pair_up(named(before), named(after)):
        if new and is_flagged(new):
            yield new, sql_name(old["name"]) if old and is_flagged(old) else None

"""Says what an edit changes in the app's terms. It names what the app declares, and shows no other value."""

from collections.abc import Iterable, Iterator
from typing import Any

from sovrium.credentials import hide
from sovrium.editing.outline import Item, named, pair_up
from sovrium.findings import is_plain

MAX_LINES = 200

_LISTS = {"role": ("auth", "roles"), "page": ("pages",), "automation": ("automations",)}

Pair = tuple[Item | None, Item | None]


def summarise(before: Any, after: Any) -> list[str]:
    """Lines such as `table added: tasks` and `field renamed: tasks.due to deadline`. Neither document need be valid."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return [] if before == after else ["app now readable" if isinstance(after, dict) else "app no longer readable"]
    lines = [*_tables(before.get("tables"), after.get("tables"))]
    for noun, path in _LISTS.items():
        old, new = _at(before, path), _at(after, path)
        lines += _lines(noun, _pair_by_content(named(old), named(new)), old, new)
    old, new = _rest(before), _rest(after)
    lines += [f"section changed: {key}" for key in old | new if old.get(key) != new.get(key) and is_plain(key)]
    return lines if len(lines) <= MAX_LINES else [*lines[:MAX_LINES], f"and {len(lines) - MAX_LINES} more"]


def _tables(before: Any, after: Any) -> Iterator[str]:
    for old, new in pair_up(named(before), named(after)):
        if old and new and old != new:
            yield from _lines("table", [(old | {"fields": None}, new | {"fields": None})], before, after)
            were, are = old.get("fields"), new.get("fields")
            lines = [*_lines("field", pair_up(named(were), named(are)), were, are, f"{_name(new)}.")]
            yield from lines if lines or were == are else [f"fields reordered: {_name(new)}"]
        else:
            yield from _lines("table", [(old, new)], before, after)


def _lines(noun: str, pairs: Iterable[Pair], before: Any, after: Any, owner: str = "") -> Iterator[str]:
    for old, new in pairs:
        if old and new:
            if old["name"] != new["name"]:
                yield f"{noun} renamed: {owner}{_name(old)} to {_name(new)}"
            if _but_name(old) != _but_name(new):
                yield f"{noun} changed: {owner}{_name(new)}"
        elif new:
            yield f"{noun} {'added or repaired' if _has_holes(before) else 'added'}: {owner}{_name(new)}"
        elif old:
            yield f"{noun} {'removed or unreadable' if _has_holes(after) else 'removed'}: {owner}{_name(old)}"


def _pair_by_content(before: list[Item], after: list[Item]) -> Iterator[Pair]:
    """Pairs roles, pages or automations by name. One counts as renamed if its id, path or all other keys stay."""
    gone = {item["name"]: item for item in before}
    pairs = [(gone.pop(item["name"], None), item) for item in after]
    by_essence = {_essence(item): item for item in gone.values()}
    for old, new in pairs:
        if old is None and (old := by_essence.pop(_essence(new), None)):
            del gone[old["name"]]
        yield old, new
    yield from ((item, None) for item in gone.values())


def _essence(item: Item) -> str:
    return repr(item.get("id") or item.get("path") or sorted(_but_name(item).items()))


def _rest(document: Item) -> Item:
    """All but the lists whose items are reported one by one."""
    rest = {key: value for key, value in document.items() if key not in ("tables", "pages", "automations")}
    return rest | ({"auth": rest["auth"] | {"roles": None}} if isinstance(rest.get("auth"), dict) else {})


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _has_holes(items: Any) -> bool:
    return isinstance(items, list) and None in items


def _but_name(item: Item) -> Item:
    return {key: value for key, value in item.items() if key != "name"}


def _name(item: Item) -> str:
    return hide(item["name"])[:100]

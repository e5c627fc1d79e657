"""The functions and constants with which the model is written."""

from __future__ import annotations

from importlib import import_module

from .releases import V18, V26
from .shapes import Choice, ListOf, Marked, Named, Only, Rule, Shape, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .shapes import Keys, Variants


def v18(shape: Shape) -> Shape:
    return Only(V18, shape)


def v26(shape: Shape) -> Shape:
    return Only(V26, shape)


def v26_keys(keys: Keys) -> Keys:
    return {names: v26(shape) for names, shape in keys.items()}


def section(module: str, constant: str) -> Shape:
    """A constant of another module of the model, which is imported when a value first needs the shape."""
    name = constant.title().replace("_", "")
    return Named(name, lambda: getattr(import_module(f"{__package__}.{module}"), constant))


def types_of(module: str) -> Callable[[], Variants]:
    """The `TYPES` of another module of the model, which is imported when a value has none of the types before them."""
    return lambda: import_module(f"{__package__}.{module}").TYPES


def hinted(hint: str, shape: Shape) -> Shape:
    shape.hint = hint
    return shape


def free(shape: Shape) -> Shape:
    """A mapping whose keys mean nothing to the format, so that only their names can tell what holds a secret."""
    return Marked("free", shape)


def _bounded(kind: str, **bounds: float | None) -> Value:
    return Value({"type": kind} | {keyword: bound for keyword, bound in bounds.items() if bound is not None})


def text(least: int | None = None, most: int | None = None) -> Value:
    return _bounded("string", minLength=least, maxLength=most)


def integer(least: int | None = None, most: int | None = None) -> Value:
    return _bounded("integer", minimum=least, maximum=most)


def number(least: float | None = None, most: float | None = None) -> Value:
    return _bounded("number", minimum=least, maximum=most)


def matching(pattern: str, title: str, most: int | None = None) -> Value:
    """`title` says what the pattern means, in words that can follow "Expected"."""
    return Value({**text(most=most).schema, "pattern": pattern, "title": title})


def choice(names: str, v18: str = "", v26: str = "") -> Choice:
    """One of some words, or of those that only one release has."""
    values: dict[str, str | None] = dict.fromkeys(names.split())
    return Choice(values | dict.fromkeys(v18.split(), V18) | dict.fromkeys(v26.split(), V26) if v18 or v26 else values)


def exactly(*values: object) -> Choice:
    """One of some values, all of one type."""
    return Choice(dict.fromkeys(values))


def some(item: Shape) -> ListOf:
    return ListOf(item, 1)


def distinct(keys: str, items: Shape) -> Shape:
    """A list in which no two items have the same value for one of these keys. `.` stands for the item itself."""
    return Marked("unique", items, keys.split())


def any_of(keys: str, release: str | None = None) -> Rule:
    return Rule("", keys, 1, None, release)


def one_of(keys: str, release: str | None = None) -> Rule:
    return Rule("", keys, 1, 1, release)


def not_both(keys: str, release: str | None = None) -> Rule:
    return Rule("", keys, 0, 1, release)


def needs(when: str, keys: str, release: str | None = None) -> Rule:
    """Each key of `when` needs at least one of `keys` beside it."""
    return Rule(when, keys, 1, None, release)


def excludes(when: str, keys: str, release: str | None = None) -> Rule:
    return Rule(when, keys, 0, 0, release)


ANY = Value({})
MAP = Value({"type": "object"})
FLAG = Value({"type": "boolean"})
SCALAR = Value({"type": ["string", "number", "boolean"]})
TEXT = text()
FILLED = text(1)
TEXTS = ListOf(TEXT)
NUMBER = number()
INTEGER = integer()
POSITIVE = integer(1)
COUNT = integer(0)
ABOVE_ZERO = Value({"type": "number", "exclusiveMinimum": 0})

"""The classes of which the model is made. A shape says what may stand at one position of a config.

A run builds every shape of a section but uses few of them, so a shape works out its details only when asked.
"""

from __future__ import annotations

import re
from functools import cached_property
from operator import ge, gt, le, lt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Any

    Keys = Mapping[str, "Shape"]  # "label title!" stands for two keys of one shape, the second of them required
    Variants = Mapping[str, "Keys | Shape"]  # "flex grid" stands for two variants of one shape

JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}
# Each keyword's test, and the words and the unit with which a finding states it.
BOUNDS = {
    "minimum": (ge, "at least", ""),
    "exclusiveMinimum": (gt, "more than", ""),
    "maximum": (le, "at most", ""),
    "exclusiveMaximum": (lt, "less than", ""),
    "minLength": (ge, "at least", " character"),
    "maxLength": (le, "at most", " character"),
    "minItems": (ge, "at least", " item"),
}


class Shape:
    """`release` is the one release that has this shape, or None. A finding about a wrong value ends with `hint`."""

    release: str | None = None
    hint = ""

    def is_in(self, release: str | None) -> bool:
        """Whether a release has this shape. None stands for all releases together."""
        return release is None or self.release in (None, release)

    def takes(self, value: object) -> bool:
        """Whether the value is of a JSON type that this shape can have."""
        return type(value) is dict


class Value(Shape):
    """A value that a JSON Schema of a type, `BOUNDS` and a pattern describes. A mapping or list may hold anything."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self.schema = schema

    @cached_property
    def types(self) -> set[type]:
        wanted = self.schema.get("type")
        names = JSON_TYPES.values() if wanted is None else [wanted] if isinstance(wanted, str) else wanted
        return {kind for kind, name in JSON_TYPES.items() if name in names or (kind is int and "number" in names)}

    def takes(self, value: object) -> bool:
        return type(value) in self.types

    def fits(self, value: Any) -> bool:
        """Whether a value that the shape takes is within its bounds, and matches its pattern."""
        for keyword, bound in self.schema.items():
            if keyword in BOUNDS and not BOUNDS[keyword][0](len(value) if type(value) is str else value, bound):
                return False
        return "pattern" not in self.schema or self._pattern.search(value) is not None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # In JSON Schema, $ does not match before a last newline.
        parts = self.schema["pattern"].split(r"\$")
        return re.compile(r"\$".join(part.replace("$", r"\Z") for part in parts), re.ASCII)


class Choice(Shape):
    """One value of a closed list. `values` gives each with the one release that has it, or None."""

    def __init__(self, values: dict[Any, str | None]) -> None:
        self.values = values

    def takes(self, value: object) -> bool:
        return type(value) is type(next(iter(self.values)))

    def values_in(self, release: str | None) -> list[Any]:
        return [value for value, only in self.values.items() if release is None or only in (None, release)]


class ListOf(Shape):
    def __init__(self, item: Shape, least: int = 0) -> None:
        self.item = item
        self.least = least

    def takes(self, value: object) -> bool:
        return type(value) is list


class MapOf(Shape):
    """A mapping whose keys the user chooses."""

    def __init__(self, value: Shape, keys: Value | None = None) -> None:
        self.value = value
        self.keys = keys


class Rule:
    """If a mapping has one of the keys in `when`, it has between `least` and `most` of those in `keys`.

    `a.b` names a key further in, and `a=x` a key that holds x or a list with x in it. In `when`, `a+b` means both. A
    key that is false counts as absent.
    """

    def __init__(self, when: str, keys: str, least: int, most: int | None, release: str | None) -> None:
        self.when = when
        self.keys = keys
        self.least = least
        self.most = most
        self.release = release

    @cached_property
    def causes(self) -> set[str]:
        """The keys of which a mapping must have one for the rule to be broken, unless it is broken by having none."""
        terms = self.when if self.when or self.least else self.keys
        return set(map(self.key_of, terms.split()))

    @staticmethod
    def key_of(term: str) -> str:
        """The key of the mapping itself with which a term starts."""
        return term.partition("=")[0].partition(".")[0].partition("+")[0]

    def sentence(self, known: Callable[[str], object] = bool) -> str:
        """The rule in words. It leaves out the terms that are not `known`."""
        when, keys = (
            " or ".join(term.replace("=", ": ").replace("+", " and ") for term in terms.split() if known(term))
            for terms in (self.when, self.keys)
        )
        if when:
            return f"With {when}, it {'needs' if self.least else 'cannot have'} {keys}."
        return f"It {'needs' if self.least else 'takes'} {keys}{', not both' if self.most and ' or ' in keys else ''}."


class Record(Shape):
    """A mapping with fixed keys. Where two parts have the same key, the later one counts."""

    def __init__(self, *parts: Keys | Rule) -> None:
        self.parts = parts

    @cached_property
    def layout(self) -> tuple[dict[str, Shape], list[str], list[Rule]]:
        """The shape of each key, the keys that are required, and the rules."""
        members, required, rules = {}, {}, []
        for part in self.parts:
            if isinstance(part, Rule):
                rules.append(part)
                continue
            for names, shape in part.items():
                for name in names.split():
                    if name[-1] == "!":
                        name = name[:-1]
                        required[name] = True
                    members[name] = shape
        return members, list(required), rules

    @property
    def members(self) -> dict[str, Shape]:
        return self.layout[0]

    @property
    def required(self) -> list[str]:
        return self.layout[1]

    @property
    def rules(self) -> list[Rule]:
        return self.layout[2]

    def members_in(self, release: str | None) -> dict[str, Shape]:
        return {key: shape for key, shape in self.members.items() if shape.is_in(release)}


class Either(Shape):
    """A value that fits one of several shapes."""

    def __init__(self, *alternatives: Shape) -> None:
        self.alternatives = alternatives
        self._candidates: dict[tuple[type, str | None], list[Shape]] = {}

    def takes(self, value: object) -> bool:
        return bool(self.candidates(value, None))

    def candidates(self, value: object, release: str | None) -> list[Shape]:
        """The alternatives of a release that take the value's type."""
        key = type(value), release
        if key not in self._candidates:
            self._candidates[key] = [each for each in self.alternatives if each.is_in(release) and each.takes(value)]
        return self._candidates[key]


class Keyed(Shape):
    """One of several mappings, told apart by which key of `cases` the value has."""

    def __init__(self, cases: dict[str, Shape], otherwise: Shape) -> None:
        self.cases = cases
        self.otherwise = otherwise

    @property
    def alternatives(self) -> list[Shape]:
        return list(dict.fromkeys([self.otherwise, *self.cases.values()]))


class Tagged(Shape):
    """One of several mappings, told apart by the value of the key `tag`. `noun` says what that value is.

    A variant stands under the values of the tag that pick it, and has the `common` keys besides its own. A mapping
    whose tag picks no variant is taken to have those and the `likely` ones. `more` gives further groups of variants,
    each of which is loaded only when those before it lack the one that is wanted.
    """

    def __init__(
        self,
        tag: str,
        noun: str,
        variants: Variants,
        common: Keys | None = None,
        likely: Keys | None = None,
        more: Sequence[Callable[[], Variants]] = (),
    ) -> None:
        self.tag = tag
        self.noun = noun
        self.variants = variants
        self.common = common or {}
        self.likely = likely or {}
        self._sources = [lambda: variants, *more]
        self._loaded: dict[object, Variants] = {}
        self._branches: dict[str, Shape] = {}

    def _groups(self) -> Iterator[Variants]:
        """Each group of variants, with one name to a key."""
        for source in self._sources:
            if source not in self._loaded:
                self._loaded[source] = {name: each for names, each in source().items() for name in names.split()}
            yield self._loaded[source]

    @cached_property
    def _by_name(self) -> Variants:
        return {name: variant for group in self._groups() for name, variant in group.items()}

    def names_in(self, release: str | None) -> list[str]:
        return [name for name, each in self._by_name.items() if not isinstance(each, Shape) or each.is_in(release)]

    @property
    def branches(self) -> dict[str, Shape]:
        return {name: branch for name in self._by_name if (branch := self.branch(name))}

    @cached_property
    def unknown_variant(self) -> Record:
        return Record(self.common, self.likely, {self.tag: Choice(dict.fromkeys(self._by_name))})

    def branch(self, name: str) -> Shape | None:
        """The whole shape of one variant, if there is one of that name."""
        if name not in self._branches and (group := next((each for each in self._groups() if name in each), None)):
            self._branches[name] = _with({f"{self.tag}!": Choice({name: None})}, group[name], self.common)
        return self._branches.get(name)


def _with(tag: Keys, variant: Keys | Shape, common: Keys) -> Shape:
    if isinstance(variant, Only):
        return Only(variant.release, _with(tag, variant.inner, common))
    if isinstance(variant, Tagged):
        return Tagged(variant.tag, variant.noun, variant.variants, {**tag, **common})
    assert isinstance(variant, Record) or not isinstance(variant, Shape)
    return Record(tag, common, *(variant.parts if isinstance(variant, Record) else [variant]))


class Wrapper(Shape):
    """A shape that takes the same values as `inner`, and says something more about them."""

    inner: Shape

    def takes(self, value: object) -> bool:
        return self.inner.takes(value)


class Only(Wrapper):
    """A key, variant or alternative that only one release has. It goes outside any other wrapper."""

    def __init__(self, release: str | None, inner: Shape) -> None:
        self.release = release
        self.inner = inner


class Marked(Wrapper):
    """A position whose values the walk collects under `mark`, for a cross-check or for redaction."""

    def __init__(self, mark: str, inner: Shape, detail: Any = None) -> None:
        self.mark = mark
        self.inner = inner
        self.detail = detail


class Named(Wrapper):
    """A shape that is published once however often it is used. It is made on first use, so it may contain itself."""

    def __init__(self, name: str, make: Callable[[], Shape]) -> None:
        self.name = name
        self._make = make

    @cached_property
    def inner(self) -> Shape:  # type: ignore[override]
        return self._make()


def unwrapped(shape: Shape) -> Shape:
    while isinstance(shape, Wrapper):
        shape = shape.inner
    return shape

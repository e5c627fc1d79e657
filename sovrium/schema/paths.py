"""Finds the part of the model that a dotted path names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sovrium.errors import SovriumError
from sovrium.findings import nearest, quoted
from sovrium.model.app import APP
from sovrium.model.releases import REPLACEMENTS, V26
from sovrium.model.shapes import Either, Keyed, ListOf, MapOf, Record, Shape, Tagged, unwrapped


class UnknownPath(SovriumError):
    """A dotted path that leads nowhere. The message names the keys that would have led somewhere."""


class Part(NamedTuple):
    """A shape, and the full path to it. For a variant, `noun` is that of its `Tagged`.

    `general_path` is the path without the names of variants.
    """

    shape: Shape
    path: tuple[str, ...] = ()
    general_path: tuple[str, ...] = ()
    noun: str = ""

    def below(self, step: str, shape: Shape, noun: str = "") -> Part:
        return Part(shape, (*self.path, step), self.general_path if noun else (*self.general_path, step), noun)


def find(path: str, release: str | None) -> list[Part]:
    """If the path leaves out a variant, and the variants differ, there are several parts, the commonest first."""
    # Indexes are dropped, so that a finding's path can be asked for as it is.
    steps = [step for step in re.split(r"\.|\[\d*\]", path.strip()) if step]
    parts = [Part(APP)]
    for depth, step in enumerate(steps):
        variants, keys = _variants(parts, release), _keys(parts, release)
        found = [part for part in variants if part.path[-1] == step] or [part for part in keys if part.path[-1] == step]
        if not found and step.isdigit():
            continue
        found = found or [
            part.below(step, shape.value)
            for part in parts
            for shape in alternatives(part.shape, release, into_lists=True)
            if isinstance(shape, MapOf)
        ]
        if not found:
            raise UnknownPath(_no_such_step(steps[:depth], step, variants, keys, release))
        first = {part.shape: part for part in reversed(found)}
        parts = [first[shape] for shape, _ in Counter(part.shape for part in found).most_common()]
    return parts


def alternatives(shape: Shape, release: str | None, *, into_lists: bool = False) -> Iterator[Shape]:
    """All that can stand in a shape's place, or in that of its items."""
    if not shape.is_in(release):
        return
    shape = unwrapped(shape)
    if isinstance(shape, Either | Keyed):
        for each in shape.alternatives:
            yield from alternatives(each, release, into_lists=into_lists)
    elif isinstance(shape, ListOf) and into_lists:
        yield from alternatives(shape.item, release, into_lists=True)
    else:
        yield shape


def _variants(parts: list[Part], release: str | None) -> list[Part]:
    return [
        part.below(name, branch, shape.noun)
        for part in parts
        for shape in alternatives(part.shape, release, into_lists=True)
        if isinstance(shape, Tagged)
        for name, branch in shape.branches.items()
        if branch.is_in(release)
    ]


def _keys(parts: list[Part], release: str | None) -> list[Part]:
    """The keys of the parts, and those of all their variants."""
    own = [
        part.below(key, member)
        for part in parts
        for shape in alternatives(part.shape, release, into_lists=True)
        if isinstance(shape, Record)
        for key, member in shape.members_in(release).items()
    ]
    return own + _keys(_variants(parts, release), release) if parts else []


def _no_such_step(steps: list[str], step: str, variants: list[Part], keys: list[Part], release: str | None) -> str:
    message = f"There is no {quoted(step)} at {quoted('.'.join(steps)) if steps else 'the root'}."
    variant_names, key_names = (list(dict.fromkeys(part.path[-1] for part in each)) for each in (variants, keys))
    if release == V26 and step in REPLACEMENTS:
        message += f" Release {V26} has `{REPLACEMENTS[step]}` in its place."
    elif meant := nearest(step, variant_names + key_names):
        message += f" Did you mean '{meant}'?"
    message += f" Available keys: {', '.join(key_names)}." if key_names else " It has no keys of its own."
    return message + (f" Or name one variant: {', '.join(variant_names)}." if variant_names else "")

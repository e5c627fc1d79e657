"""The words that teach the format: `keys.yaml` describes keys, and `examples.yaml` has the variants and examples."""

from __future__ import annotations

from importlib.resources import files
from typing import TYPE_CHECKING, Any

from sovrium.loading import parse
from sovrium.model.shapes import Choice, Record, unwrapped

if TYPE_CHECKING:
    from sovrium.schema.paths import Part

ROOT = "app"
_LONGEST_KEY = 4


def _read(name: str) -> Any:
    return parse(name, files(__name__).joinpath(name).read_bytes()).value


KEYS: dict[str, str] = {key: words for keys, words in _read("keys.yaml").items() for key in keys.split()}
EXAMPLES: dict[str, dict[str, Any]] = _read("examples.yaml")


def key_of(part: Part) -> str | None:
    """The entry of `keys.yaml` for a position: the longest that its path ends with, with or without its variants."""
    exact, general = ((ROOT, *path) for path in (part.path, part.general_path))
    endings = (".".join(path[-length:]) for length in range(_LONGEST_KEY, 0, -1) for path in (exact, general))
    return next((ending for ending in endings if ending in KEYS), None)


def description(part: Part) -> str:
    if part.noun:
        return str(_variant(part)[0])
    return KEYS.get(key_of(part) or "", "")


def example(part: Part) -> Any:
    """An example of a variant or of a section, if there is one."""
    if not part.noun:
        return EXAMPLES["section"].get(".".join(part.path) or ROOT)
    shape, own = unwrapped(part.shape), _variant(part)[1]
    if own is None or not isinstance(shape, Record):
        return None
    tags = {key: shape.members[key] for key in ("type", "operator", "kind") if key in shape.required}
    return {key: tag.values_in(None)[0] for key, tag in tags.items() if isinstance(tag, Choice)} | own


def _variant(part: Part) -> Any:
    return EXAMPLES.get(part.noun, {}).get(part.path[-1], ("", None))

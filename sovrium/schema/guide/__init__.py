"""The words that teach the format: `keys.yaml` describes keys, and `examples.yaml` has the variants and examples."""

from __future__ import annotations

from pkgutil import get_data
from typing import TYPE_CHECKING, Any

from sovrium.loading import parse
from sovrium.model.shapes import Choice, Record, unwrapped

if TYPE_CHECKING:
    from sovrium.schema.paths import Part

ROOT = "app"


def _read(name: str) -> Any:
    return parse(name, get_data(__name__, name) or b"").value


KEYS: dict[str, str] = {key: words for keys, words in _read("keys.yaml").items() for key in keys.split()}
EXAMPLES: dict[str, dict[str, Any]] = _read("examples.yaml")
# By the last step of some entries of KEYS, how many steps these have, the longest first.
_LENGTHS: dict[str, dict[int, None]] = {}
for _steps in sorted((key.split(".") for key in KEYS), key=len, reverse=True):
    _LENGTHS.setdefault(_steps[-1], {})[len(_steps)] = None


def key_of(part: Part) -> str | None:
    """The entry of `keys.yaml` for a position: the longest that its path ends with, with or without its variants."""
    exact, general = (ROOT, *part.path), (ROOT, *part.general_path)
    for length in _LENGTHS.get(exact[-1], ()):
        for path in (exact, general):
            if (ending := ".".join(path[-length:])) in KEYS:
                return ending
    return None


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

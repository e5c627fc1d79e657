"""Every type of component."""

from ..common import KEBAB
from ..notation import TEXT, types_of, v26
from ..shapes import Marked, Record, Tagged
from . import basics
from .shared import PROPS, SHARED

_MORE = [types_of(f"pages.{module}") for module in ("records", "controls", "content", "layout", "navigation")]
_NAMED = {"name!": KEBAB, "props": PROPS, "guidance": v26(Record({"usage when dont": TEXT}))}
_LIKELY = {**SHARED["C"], **SHARED["N"]}

TYPES = Tagged("type", "component type", basics.TYPES, {"props": PROPS}, _LIKELY, _MORE)
COMPONENT = Marked("component", TYPES)
NAMED_COMPONENT = Marked("component", Tagged("type", TYPES.noun, basics.TYPES, _NAMED, _LIKELY, _MORE))

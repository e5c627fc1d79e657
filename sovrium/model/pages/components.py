"""Every type of component."""

from ..common import KEBAB
from ..notation import TEXT, v26
from ..shapes import Marked, Record, Tagged
from . import content, controls, layout, navigation, records
from .shared import PROPS, SHARED

_VARIANTS = layout.TYPES | content.TYPES | records.TYPES | controls.TYPES | navigation.TYPES
_NAMED = {"name!": KEBAB, "props": PROPS, "guidance": v26(Record({"usage when dont": TEXT}))}
_LIKELY = {**SHARED["C"], **SHARED["N"]}

TYPES = Tagged("type", "component type", _VARIANTS, {"props": PROPS}, _LIKELY)
COMPONENT = Marked("component", TYPES)
NAMED_COMPONENT = Marked("component", Tagged("type", TYPES.noun, _VARIANTS, _NAMED, _LIKELY))

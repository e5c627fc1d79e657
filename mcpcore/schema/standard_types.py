"""The standard library's classes that travel as JSON strings or numbers, and its rarer collections.

Classes are known by name, so that no module is imported which the server itself does not use.
"""

from __future__ import annotations

import re

from .builder import qualified_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from datetime import timedelta
    from typing import Any

    from .builder import Schema, SchemaBuilder, Shape

_DURATION = r"([-+]?)P(?!\Z)(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?!\Z)(?:#H)?(?:#M)?(?:#S)?)?".replace("#", r"([0-9.,]+)")
_SECONDS_IN = (365 * 86400, 30 * 86400, 7 * 86400, 86400, 3600, 60, 1)


class Textual:
    """How instances of one class are written as strings. Some may be sent to us as numbers too."""

    def __init__(
        self,
        format: str | None = None,
        parse: Callable[[Any, Any], Any] = lambda cls, text: cls(text),
        write: Callable[[Any], str] = str,
        *,
        takes_numbers: bool = False,
    ) -> None:
        self.format = format
        self.parse = parse
        self.write = write
        self.takes_numbers = takes_numbers

    def shape(self, cls: type, output: bool) -> Shape:
        schema: Schema = {"type": "string", "format": self.format} if self.format else {"type": "string"}
        if self.takes_numbers and not output:
            schema = {"anyOf": [schema, {"type": "number"}]}
        return schema, lambda value: self.parse(cls, value)


def _parse_decimal(cls: Any, value: str | float) -> Any:
    try:
        if (number := cls(str(value))).is_finite():
            return number
    except ArithmeticError:
        pass
    raise ValueError("expected a decimal number")


def _parse_fraction(cls: Any, value: str | float) -> Any:
    if isinstance(value, str) and "e" in value.lower():  # 1e999999999 would take minutes
        raise ValueError('expected a fraction such as "1/3"')
    return cls(str(value))


def _parse_duration(cls: Any, value: str | float) -> Any:
    if not isinstance(value, str) or re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", value):
        return cls(seconds=float(value))
    found = re.fullmatch(_DURATION, value)
    if found is None:
        raise ValueError('expected a number of seconds, or a duration such as "PT1H30M"')
    sign, *amounts = found.groups("0")
    parts = (cls(seconds=unit) * float(each.replace(",", ".")) for each, unit in zip(amounts, _SECONDS_IN, strict=True))
    return sum(parts, cls()) * (-1 if sign == "-" else 1)


def _write_duration(value: timedelta) -> str:
    sign, value = "-" * (value.days < 0), abs(value)
    hours, minutes = divmod(value.seconds // 60, 60)
    seconds = f"{value.seconds % 60}.{value.microseconds:06}".rstrip("0").rstrip(".")
    time = "".join(f"{it}{unit}" for it, unit in ((hours, "H"), (minutes, "M"), (seconds, "S")) if float(it))
    days = f"{value.days}D" if value.days else ""
    return f"{sign}P{days}T{time}" if time else f"{sign}P{days or 'T0S'}"


def _write_bytes(value: bytes) -> str:
    try:
        return str(value, "utf-8")
    except UnicodeDecodeError:  # a data URL says what it is, so it cannot be mistaken for text
        from base64 import b64encode

        return f"data:application/octet-stream;base64,{b64encode(value).decode()}"


def _parse_pattern(cls: Any, text: str) -> Any:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None


def _parse_zone(cls: Any, key: str) -> Any:
    try:
        return cls(key)
    except (LookupError, OSError):
        raise ValueError('expected a time zone such as "Europe/Paris"') from None


_BYTES = Textual(None, lambda cls, text: cls(text, "utf-8"), _write_bytes)
_TEXTUAL = {
    "builtins.bytes": _BYTES,
    "builtins.bytearray": _BYTES,
    **{
        f"datetime.{name}": Textual(format, lambda cls, text: cls.fromisoformat(text), lambda value: value.isoformat())
        for name, format in (("date", "date"), ("datetime", "date-time"), ("time", "time"))
    },
    "datetime.timedelta": Textual("duration", _parse_duration, _write_duration, takes_numbers=True),
    "decimal.Decimal": Textual(None, _parse_decimal, takes_numbers=True),
    "fractions.Fraction": Textual(None, _parse_fraction, takes_numbers=True),
    "pathlib.PurePath": Textual(),
    "re.Pattern": Textual("regex", _parse_pattern, lambda value: str(value.pattern)),
    "uuid.UUID": Textual("uuid"),
    "zoneinfo.ZoneInfo": Textual(None, _parse_zone),
    **{f"ipaddress.IPv{version}Address": Textual(f"ipv{version}") for version in (4, 6)},
    **{f"ipaddress.IPv{version}{kind}": Textual() for version in (4, 6) for kind in ("Network", "Interface")},
}


def textual(cls: type) -> Textual | None:
    return next((_TEXTUAL[name] for name in map(qualified_name, cls.__mro__) if name in _TEXTUAL), None)


def describe_standard_type(builder: SchemaBuilder, origin: Any, arguments: tuple[Any, ...]) -> Shape | None:
    """Gives the shape of a class or of a collection, or `None` if it is none of those that are known here."""
    name = qualified_name(origin)
    if name in ("builtins.set", "builtins.frozenset", "collections.abc.Set", "collections.abc.MutableSet"):
        container = frozenset if name.endswith(("frozenset", ".Set")) else set
        schema, load = _converted(builder.list_of(arguments), container)
        return schema | builder.only_listed({"uniqueItems": True}), load  # a repeated item does no harm
    if name == "collections.deque":
        return _converted(builder.list_of(arguments), origin)
    if name == "collections.OrderedDict":
        return _converted(builder.dict_of(arguments), origin)
    if name == "collections.Counter":
        return _converted(builder.dict_of((*(arguments or [str]), int)), origin)
    if name == "collections.defaultdict":
        kind = getattr(arguments[1], "__origin__", arguments[1]) if arguments else None
        factory = kind if kind in (str, int, float, bool, list, dict, set) else None
        return _converted(builder.dict_of(arguments), lambda members: origin(factory, members))
    if name == "os.PathLike":
        from pathlib import Path

        origin = Path
    if isinstance(origin, type) and (form := textual(origin)):
        return form.shape(origin, builder.output)
    return None


def _converted(shape: Shape, container: Callable[[Any], Any]) -> Shape:
    schema, load_plain = shape

    def load(value: Any) -> Any:
        plain = load_plain(value) if load_plain else value
        try:
            return container(plain)
        except TypeError:
            raise ValueError("a set cannot hold a list or an object") from None

    return schema, load

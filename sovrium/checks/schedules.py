"""Cross-checks of cron expressions and time zones."""

from __future__ import annotations

import re
from functools import cache

from sovrium.findings import Finding, nearest

from .index import fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
# Each field's least and greatest number, and the names that stand for its numbers from the least on.
_CRON_FIELDS = {
    "second": (0, 59, ()),
    "minute": (0, 59, ()),
    "hour": (0, 23, ()),
    "day": (1, 31, ()),
    "month": (1, 12, _MONTHS),
    "weekday": (0, 7, _WEEKDAYS),
}


def cron_expressions_parse(index: Index) -> Findings:
    for expression in index.marked("cron"):
        parts = (expression.text or "").lower().split()
        if len(parts) not in (5, 6):
            yield fault(expression, "Expected a cron expression of five or six fields, such as '0 9 * * 1-5'.")
            continue
        for part, (name, (least, most, names)) in zip(reversed(parts), reversed(_CRON_FIELDS.items()), strict=False):
            if not all(_is_range(term, least, most, names) for term in part.split(",")):
                yield fault(expression, f"Expected *, numbers or ranges from {least} to {most} as the cron {name}.")


def _is_range(term: str, least: int, most: int, names: tuple[str, ...]) -> bool:
    match = re.fullmatch(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/0?[1-9][0-9]?)?", term)
    ends = [end for end in match.groups() if end] if match else []
    numbers = [least + names.index(end) if end in names else int(end) if end.isdecimal() else -1 for end in ends]
    return bool(match) and numbers == sorted(numbers) and all(least <= number <= most for number in numbers)


def time_zones_exist(index: Index) -> Findings:
    for zone in index.marked("timezone"):
        if zone.text is not None and not _is_time_zone(zone.text):
            meant = nearest(zone.text, _time_zones(), cutoff=0.8)
            message = "Expected an IANA time zone, such as Europe/Paris."
            yield Finding(zone.path, message, accepted=[meant] if meant else None, written=zone.text)


def _is_time_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        # Sovrium ignores case. A machine with no time zone database, as Windows is, cannot tell.
        return not _time_zones() or name.lower() in map(str.lower, _time_zones())
    return True


@cache
def _time_zones() -> set[str]:
    from zoneinfo import available_timezones

    return available_timezones()


CHECKS = (cron_expressions_parse, time_zones_exist)

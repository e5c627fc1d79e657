"""Cross-checks of cron expressions and time zones."""

from __future__ import annotations

import os
import re
from functools import cache

from sovrium.findings import Finding

from .index import Names, fault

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
    for zone, may_be_template in index.marks["timezone"]:
        if (
            zone.text is None
            or (may_be_template and ("{{" in zone.text or "$" in zone.text))
            or _is_time_zone(zone.text)
        ):
            continue
        if not _time_zones().declared:
            message = "This machine has no time zone database to check this against. For one: pip install tzdata."
            yield fault(zone, message, "unchecked-time-zone")
        else:
            meant = _time_zones().vocabulary.nearest(zone.text, cutoff=0.8)
            message = "Expected an IANA time zone, such as Europe/Paris."
            yield Finding(zone.path, message, accepted=[meant] if meant else None, written=zone.text)


def _is_time_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return name.lower() in map(str.lower, _time_zones().vocabulary.candidates(name))  # Sovrium ignores case
    return True


@cache
def _time_zones() -> Names:
    from zoneinfo import TZPATH, available_timezones

    zones = available_timezones()
    # Some systems leave out the files of older names, such as US/Eastern. Their list of links still has them.
    for listing in filter(os.path.isfile, (os.path.join(folder, "tzdata.zi") for folder in TZPATH)):
        with open(listing, encoding="utf-8") as lines:
            zones.update(line.split()[2] for line in lines if line.startswith("L "))
    return Names.listed("time zone", zones)


CHECKS = (cron_expressions_parse, time_zones_exist)

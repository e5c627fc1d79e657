"""JSON Schema's regular expressions are ECMA-262's. This rewrites the parts that Python reads differently."""

from __future__ import annotations

import json
import re
import sys
from functools import cache
from itertools import groupby

from .violation import UnsupportedSchema

_SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_NOT_SPACE = (
    r"\0-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff"
    r"\u3001-\ufefe\uff00-\U0010ffff"
)
_REWRITTEN = {
    "$": r"\Z",  # Python's would also match before a last newline
    ".": r"[^\n\r\u2028\u2029]",
    "(?<": "(?P<",
    "[^]": r"[\s\S]",
    "[]": "(?!)",
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
}
_REWRITTEN_IN_A_SET = {r"\s": _SPACE, r"\S": _NOT_SPACE, "[": r"\[", "&": r"\&", "|": r"\|", "~": r"\~"}
_CATEGORIES = {
    "Letter": "L",
    "Lowercase_Letter": "Ll",
    "Uppercase_Letter": "Lu",
    "Mark": "M",
    "Number": "N",
    "Decimal_Number": "Nd",
    "Punctuation": "P",
    "Symbol": "S",
    "Separator": "Z",
}
_TOKEN = r"(?s)\\[pPu]\{\w+\}|\\u[dD][89abAB]\w\w\\u[dD]\w{3}|\\.|\(\?<(?![=!])|\[\^?\]|."


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    parts = []
    in_set = False
    for token in re.findall(_TOKEN, pattern):
        if token.startswith((r"\p{", r"\P{")):
            ranges = _category_ranges(token[3:-1], inside=token[1] == "p")
            parts.append(ranges if in_set else f"[{ranges}]")
        elif token.startswith(r"\u{"):
            parts.append(rf"\U{token[3:-1]:0>8}")
        elif token.startswith(r"\u") and len(token) > 2:  # a surrogate pair, which is one character
            parts.append(json.loads(f'"{token}"'))
        elif in_set:
            parts.append(_REWRITTEN_IN_A_SET.get(token, token))
            in_set = token not in ("]", "[]", "[^]")
        else:
            parts.append(_REWRITTEN.get(token, token))
            in_set = token == "["
    try:
        return re.compile("".join(parts), re.ASCII)
    except re.error as error:
        raise UnsupportedSchema(f"the pattern {pattern!r} is not supported: {error.msg}") from None


@cache
def _category_ranges(name: str, inside: bool) -> str:
    from unicodedata import category

    prefix = _CATEGORIES.get(name, name)
    runs = [
        (matches, list(run))
        for matches, run in groupby(range(sys.maxunicode + 1), lambda point: category(chr(point)).startswith(prefix))
    ]
    if len(runs) == 1:
        raise UnsupportedSchema(f"the Unicode property {name!r} is not supported")
    return "".join(f"\\U{run[0]:08x}-\\U{run[-1]:08x}" for matches, run in runs if matches == inside)

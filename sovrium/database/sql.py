"""Text from a config on its way into SQL: names and values are quoted, and conditions are vetted."""

import json
import re
from collections.abc import Collection, Iterable

# Neither database can hold these in a statement.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")

_TOKEN = re.compile(
    r"""\s* (?: '(?:[^']|'')*'
              | \d+(?:\.\d+)?(?![\w'])
              | (?P<quote>"?) (?P<word>\w+) (?P=quote) (?![\w'"]) (?P<call>\s*\()?
              | (?!--|/\*) (?P<sign>::|[-+*/%<>=!~|,()]) )""",
    re.VERBOSE,
)
# Words that only compute from one row, and always give the same answer.
_PURE_WORDS = re.compile(
    "and|or|not|is|null|true|false|in|between|like|ilike|glob|escape|distinct|from|case|when|then|else|end|cast|as"
    "|text|integer|int|bigint|numeric|decimal|real|boolean|abs|round|coalesce|nullif|min|max|least|greatest"
    "|length|char_length|lower|upper|trim|ltrim|rtrim|substr|substring|replace|instr|strpos|typeof|json_valid"
)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_all(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def literal(value: object) -> str:
    """A string, number or boolean as a constant. A list is its JSON text."""
    if isinstance(value, int | float):
        return repr(+value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return "'" + text.replace("'", "''") + "'"


def columns_named(condition: str, columns: Iterable[str]) -> tuple[str, ...]:
    words = set(re.findall(r"\w+", condition.lower()))
    return tuple(column for column in columns if column in words)


def is_plain_condition(condition: str, columns: Collection[str]) -> bool:
    """Whether SQL that a config supplies is one expression over these columns, with no way to reach anything else."""
    condition, position, depth = condition.rstrip(), 0, 0
    while position < len(condition):
        token = _TOKEN.match(condition, position)
        if token is None:
            return False
        if word := (token["word"] or "").lower():
            is_column = word in columns and not token["call"]
            if not is_column and (token["quote"] or not _PURE_WORDS.fullmatch(word)):
                return False
        depth += bool(token["call"] or token["sign"] == "(") - (token["sign"] == ")")
        if depth < 0:
            return False
        position = token.end()
    return depth == 0 and not UNSTORABLE.search(condition)

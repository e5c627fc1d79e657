"""Finds the credentials in one string by the words that come before them, as in `token=` or `<password>`."""

import re
from functools import cache
from typing import Literal
from urllib.parse import unquote

from sovrium.credentials import hide
from sovrium.findings import HIDDEN
from sovrium.model.services import VARIABLE_NAME

# What a string is for. More is hidden in what is sent or run, where a value is more likely a credential than an id.
Use = Literal["prose", "request", "code"]

VARIABLE = re.compile(rf"\$env\.{VARIABLE_NAME}")
_REFERENCE = re.compile(
    rf"({VARIABLE.pattern}|\$(?:record|connection)\.[\w.-]++|\$\{{[\w.]++\}}|\{{\{{[\w .\[\]@-]*+\}}\}})"
)
_SCHEME = re.compile(r"(?i)(?:\W|bearer|basic|token|bot|apikey)*+")
CREDENTIAL = (
    r"(?:secret|passw(?:or)?d|passphrase|token|(?:api|access|private|secret)[-_]?key|authorization|credentials?"
    r"|passwort|kennwort|wachtwoord|mot[-_]?de[-_]?passe|contrase[nñ]a|(?<![a-z])senha)"
    # As in `SECRET_KEY_BASE` or `tokenV2`. What follows in `token_type` or `passwordUrl` makes it something else.
    r"(?:[-_]?(?:value|string|base|hash|pem|confirm(?:ation)?|prod(?:uction)?|live|test|dev|staging|v?\d\b))?"
)
# Names that mean a credential in a request, and elsewhere may mean anything.
_IN_REQUEST = (
    r"(?:(?:(?<![a-z])|(?-i:(?=[A-Z])))(?<!max.)(?<!max)"
    r"(?:(?<!sort.)(?<!sort)(?<!primary.)(?<!primary)(?<!foreign.)(?<!foreign)keys?|pass(?:code)?|pwd?|pswd?|psk|mdp|pin|auth|jwt|sig"
    r"|signature|cookie|bearer|tokens|secrets|passwords|otp|salt|hmac|session[-_]?id|(?:app|auth|access)[-_]?(?:key|code)))"
)
ANY_NAME = f"(?:{CREDENTIAL}|{_IN_REQUEST})"
# Values that stand after a credential's name without being one, as in `credentials: "include"`.
SETTINGS = ("include", "omit", "same-origin", "string", "undefined")
_QUOTED = r"""(?: (?<=\\")[^"\\\n]++ | (?<=")(?:[^"\\\n]|\\.)++ | (?<=')(?:[^'\\\n]|\\.)++ | (?<=`)[^`]++ )"""
_IN_COMMANDS = (
    r"(\b(?-i:Bearer|Basic)\ )(?![a-z]{1,15}\b(?!=))[\w.~+/=-]{6,}",
    rf"""(\ (?:--[a-z-]{{0,32}}{CREDENTIAL}\ |(?:-u|--user)\ ["']?[^\s:]{{1,64}}+:))[^\s"'`]++""",
    r"""((?<![\w.-])[\w.-]{1,64}+:)[^\s@:]{1,256}+(?=@tcp\()""",  # MySQL's address, as Go writes it
    r"""(jdbc:oracle:\w{1,8}:\w{1,64}/)[^\s@]{1,256}+(?=@)""",
)
_AS_ARGUMENTS = (
    rf"""(\.(?:set|append|set\w{{0,8}}Header)\(["'][\w-]{{0,32}}{ANY_NAME}["'],\s*+["'`]){_QUOTED}""",
    rf"""(createHmac\(["']\w{{1,16}}["'],\s*+["'`]){_QUOTED}""",
    r"""((?:btoa|Buffer\.from)\(["'`][\w.@-]{1,64}+:)[^\s"'`]++(?=["'`])""",
)
_IN_SETTINGS = (
    rf"""((?:\A|(?<=\n))[ \t-]{{0,80}}+[\w.-]{{0,32}}{ANY_NAME}:[ \t]++[|>][+-]?\r?\n[ \t]++)[^\n]++""",
    rf"""((?:\A|(?<=\n))[ \t-]{{0,80}}+[\w.-]{{0,32}}{ANY_NAME}(?::|\ ++=)[ \t]++)(?![|>"'`\[{{])[^\n]++""",
    rf"""([{{,;]\ ?[\w.-]{{0,32}}{CREDENTIAL}(?::|\ =)\ )(?!["'`\[{{])[^\n,;}}]++""",  # all on one line
)
_BY_USE = {
    "prose": (CREDENTIAL,),
    "request": (ANY_NAME, *_IN_COMMANDS, *_IN_SETTINGS),
    "code": (ANY_NAME, *_IN_COMMANDS, *_AS_ARGUMENTS),
}
_PUNCTUATION = re.compile(r"[:=/(]|Bearer |Basic | --| is ")  # one of which is in every placement
_URL = re.compile(r"://[^\s\"'<>]++")
_QUERY_VALUE = re.compile(r"(?<==)[^&#]{8,}+")


def scrub(text: str, use: Use) -> str:
    """The text with a placeholder for each credential in it."""
    if _PUNCTUATION.search(text):
        text = _URL.sub(_hide_in_query, _placements(use).sub(_hide_in_text, text))
    return hide(text, strict=use != "prose")


def cover(text: str) -> str:
    """What to show of a string that is a credential: only the names of the variables in it."""
    if not VARIABLE.search(text):
        return HIDDEN
    parts = _REFERENCE.split(text)
    parts[::2] = [part if _SCHEME.fullmatch(part) else HIDDEN for part in parts[::2]]
    return hide("".join(parts))


@cache
def _placements(use: Use) -> re.Pattern[str]:
    """Where a credential stands in text. Each alternative has one group, which is all that comes before the value."""
    name, *more = _BY_USE[use]
    return re.compile(
        rf"""(?ix)
          (://[^\s:/@]{{0,256}}+:)(?!\d+[/?\#])\S{{1,512}}(?=@)  # user:password@
        | (://)[^\s:/@]{{1,256}}+(?=:?@)                         # token@
        | ((?:name|key)"?\s?[:=]\s?"[\w.-]{{0,32}}{name}",?\s{{0,40}}+"?value"?\s?[:=]\s?"){_QUOTED}  # a named value
        | ({name}\\?["']?\]?(?:\??:\ ?string)?\s{{0,3}}(?:[:=]|[=!]==?|\|\||\?\?)\s{{0,40}}+(?:\[\s*+)?\\?["'`])
          (?!(?:{"|".join(SETTINGS)})["'`]){_QUOTED}              # in JSON, in code, or as an attribute
        | ({name}["']?\s{{0,3}}[:=]\s{{1,3}}|{name}":)\d{{4,}}+\b
        | (passw(?:or)?d(?::|\ is)\ )(?=[a-z]{{1,64}}+\d)[\w!\#$%&*@^-]{{6,}}+(?![(\[]|\.\w)  # in prose
        | (<[\w:.-]{{0,32}}(?:{name}|\ (?:name|key)="[\w.-]{{0,32}}{name}")(?:\s[^<>]{{0,200}}+)?>)
          (?:<!\[CDATA\[)?[^<]++(?=</)                           # in XML
        | ((?:{name}|(?<=[?&\#;])(?:key|auth|pwd|sig|(?:x-\w{{3,4}}-)?signature))=)
          (?![=>])[^\s&;\#"'`<>]+                                # in a query, a form or a connection string
        | (hooks\.slack\.com/\w{{1,16}}/|discord(?:app)?\.com/api/webhooks/|hooks\.zapier\.com/hooks/catch/)[\w/-]+
        {"".join(f"| {each}" for each in more)}
        """
    )


def _hide_in_query(url: re.Match[str]) -> str:
    return _QUERY_VALUE.sub(
        lambda value: value[0] if hide(text := unquote(value[0]), strict=True) == text else HIDDEN, url[0]
    )


def _hide_in_text(match: re.Match[str]) -> str:
    before = match[match.lastindex or 0]
    return match[0] if is_reference(match[0][len(before) :]) else before + HIDDEN


def is_reference(text: str) -> bool:
    """Whether text only names where a value comes from. A template may have been cut off at a space."""
    return text.startswith(("{{", "${")) or (
        _REFERENCE.search(text) is not None and _SCHEME.fullmatch(_REFERENCE.sub("", text)) is not None
    )

"""Tells a credential from ordinary text by its looks: a known prefix, random characters, or a password's form."""

from __future__ import annotations

import re
from itertools import groupby, pairwise

_HIDDEN = "***"

_PREFIXED = re.compile(
    r"""(?x) (?<![A-Za-z0-9])
    (?: (?: [srp]k_(?:live|test)_ | whsec_ | gh[pousr]_ | github_pat_ | gl(?:pat|ptt|rt)- | x(?:ox[a-z]|app)-
          | shp(?:at|ss|ca|pa)_ | do[por]_v1_ | sq0[a-z]{3}- | lin_api_ | xkeysib- | GOCSPX- | ya29\. | SG\.
          | sk-(?:ant|proj|or)- | pat-(?:na|eu)\d- | pypi-Ag | AGE-SECRET-KEY- ) [\w.-]{4,}
      | (?:AKIA|ASIA)[A-Z0-9]{12,} | AIza[\w-]{20,}
      | eyJ[\w-]{8,}+ (?:\.[\w-]*+){0,4}                   # a JSON Web Token
      | (?:bot)?\d{6,12}:[\w-]{30,}                        # a Telegram bot's token
    )"""
)
_PRIVATE_KEY = re.compile(r"(?s)(-----BEGIN [A-Z0-9 ]{0,40}(?:KEY|KEY BLOCK)-----).+?(?=-----END|\Z)")
_RUN = re.compile(r"(?:[A-Za-z0-9_+/~-]|%2[BF]){8,}+(?:={1,2}(?![\w=]))?")
_WORD = re.compile(r"""(?<![^\s"'`=:>])[A-Za-z0-9][\w!#$&*?@^]{7,63}+(?![^\s"'`<;,])""")
_PASSWORD = re.compile(
    r"""(?x) (?=.*[a-z]) (?=.*[A-Z]) (?=.*\d) .* (?: [#$*@^] | !(?![A-Z]+\d+$) )  # as rules demand; not Sheet1!A1
    | [a-z]{3,}+ \d{2,}+ [!#$*@]++ $                                              # summer24!
    | (?i: (?!password) p[a@4][s$5]{2}w[o0]rd | (?:admin|password|qwerty|secret|letmein|changeme) \d{3,}+ $ )"""
)
# What has a password's mix of characters, but in prose is far more likely something else. It is compiled on first use.
_LOOKALIKE = r"""(?x) (?i: order|invoice|ticket|issue|case|item|room|ref|sku ) \#\d+
    | [a-z]++ [A-Z_] \w*+ [*^] \w+                    # unitPrice*12
    | \w+ ! \$?[A-Z]{1,3} \$?\d+                      # Budget!$B$2
    | [A-Z]{1,3} \$\d+ [a-z]*                         # US$100off
    | \w+ (?: @\dx | !important )                     # an image's density, and CSS
    | .* [^\x00-\u052f] .*                            # a sentence, in a script that has no spaces between its words"""
_EMPHASIS = r"(?<![\w*])(\*{1,2})\w[^*\n]*+\1"  # in Markdown
_DIGIT_OR_AT = re.compile(r"[\d@$]")  # one of which is in all that _PASSWORD matches
_SEPARATORS = re.compile(r"[_+/~=-]")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HEX = re.compile(r"(?i)(?=\d*+[a-f])(?=[a-f]*+\d)[0-9a-f]{16,}")
_PATH_WORDS = re.compile(r"(?:[a-z]{1,16}|[A-Z][a-z]{3,15})(?:[-_][a-z]{1,16})*|[a-z]\d\d[a-z]|v?\d{0,4}")
# Each letter, and then those that usually follow it. In English words these make up about 94% of all pairs.
_FOLLOWERS = """
    abcdfgiklmnprstuvwxy baeilorsuy cacehiklorstu dadeilorsu eabcdefglmnopqrstvwxy faefiloru gaehilnorsu haeiotu
    iabcdefglmnoprstvxz jeos keis ladeilostuy mabeimopsu nacdefgiklnostuv oabcdfgiklmnoprstuvw paehiloprstuy qu
    racdefgiklmnoprstuvy sacehilopstuy tacefhilmoprstuy uabcdefgilmnprst vaeio waehinor xeipt ynpst zae
"""
_USUAL_PAIRS = {group[0] + follower for group in _FOLLOWERS.split() for follower in group[1:]}


def hide(text: str, *, strict: bool = False) -> str:
    """The text with a placeholder for each credential.

    `strict` is for where credentials are at home, as in a request. It also hides UUIDs and short random runs, which
    elsewhere are more likely the id of an image or a video, and words such as `Order#1234`.
    """
    if len(text) < 8:
        return text
    if "-----BEGIN" in text:
        text = _PRIVATE_KEY.sub(rf"\1{_HIDDEN}", text)
    if _DIGIT_OR_AT.search(text):
        text = _hide_passwords(text, strict)
    return _RUN.sub(lambda run: _hide_in_run(run[0], strict), _PREFIXED.sub(_HIDDEN, text))


def _hide_passwords(text: str, strict: bool) -> str:
    emphasis_ends = {each.end() for each in re.finditer(_EMPHASIS, text)} if "*" in text and not strict else ()

    def shown(match: re.Match[str]) -> str:
        word = match[0].rstrip("*") if match.end() in emphasis_ends else match[0]
        is_password = _HIDDEN not in word and _PASSWORD.match(word) and (strict or not re.fullmatch(_LOOKALIKE, word))
        return _HIDDEN if is_password else match[0]

    return _WORD.sub(shown, text)


def _hide_in_run(run: str, strict: bool) -> str:
    """A slash parts the words of a path, but is also one of Base64's digits. So all between two words is one value."""
    if len(run) < 16 and (run.isalpha() or not strict):
        return run
    if "%" in run:  # Base64 in a form
        plain = run.replace("%2B", "+").replace("%2F", "/")
        return run if _hide_in_run(plain, strict) == plain else _HIDDEN
    values = ["/".join(same) for _, same in groupby(run.split("/"), _is_path_word)] if "/" in run else [run]
    secret = [rank for rank, value in enumerate(values) if _is_random(value, strict)]
    if secret:
        values[secret[0] : secret[-1] + 1] = [_HIDDEN]
    return "/".join(values)


def _is_path_word(segment: str) -> bool:
    if not _PATH_WORDS.fullmatch(segment):
        return False
    odd, pairs = _count_odd_pairs(segment)
    return odd <= pairs // 4


def _is_random(value: str, strict: bool) -> bool:
    if len(value) < 8:
        return False
    pieces = _SEPARATORS.split(value)
    if strict and (_UUID.search(value) or any(len(piece) >= 20 and piece.isdigit() for piece in pieces)):
        return True
    if any(map(_HEX.fullmatch, pieces)):
        return True
    # Outside a request, words and numbers joined by hyphens are a slug or a style, however odd they are.
    is_one_value = len(pieces) > 1 and (strict or value not in (value.lower(), value.upper()))
    for each in [*pieces, value] if is_one_value else pieces:
        if len(each) >= (8 if strict else 16):
            odd, pairs = _count_odd_pairs(each)
            if odd >= max(4 if strict else 6, pairs * (0.33 if len(each) >= 16 else 0.45)):
                return True
    return False


def _count_odd_pairs(text: str) -> tuple[int, int]:
    """How many neighbours would be unusual in words, and of how many. It is 70% in Base64, and under 25% in names."""
    odd = pairs = 0
    for left, right in pairwise(text):
        pair = left + right
        if pair.isalnum() and not pair.isdigit() and left != right:
            pairs += 1
            odd += pair.lower() not in _USUAL_PAIRS or (left.islower() and right.isupper())
    return odd, pairs

"""Reads YAML 1.2 and strict JSON. PyYAML supplies events only: its own resolvers follow YAML 1.1."""

from __future__ import annotations

import json
import re

import yaml

from sovrium.errors import SovriumError

from .tree import MAX_FILE_BYTES, MERGE, TOO_DEEP, VALUE_SIZE, Builder, Tree, Unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .tree import Measured, Position

SUFFIXES = (".yaml", ".yml", ".json")

# The core schema, YAML 1.2.2 section 10.3.2.
_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{f"{sign}.{word}": float(sign + word) for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
    "<<": MERGE,
}
_NUMERALS = "0123456789+-.eE"  # text made of these is a number if Python's `float` takes it
_OCTAL_OR_HEX = r"0o[0-7]{1,99}|0x[0-9a-fA-F]{1,99}"
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
_OTHER_TAGS = {"!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "map", "seq", "merge", "binary", "timestamp"))}
_FAMILIAR_TAGS = ("!include", "!import", "!file", "!env", "!ref", "!secret")  # any other may be an unquoted password
# Pasted text holds these three. YAML 1.2 takes them as text but libyaml as line breaks, so it is shown private ones.
_DISGUISES = {0x85: 0x10FF85, 0x2028: 0x10FF28, 0x2029: 0x10FF29}
# JSON writes an emoji as two escapes, a surrogate pair, which libyaml refuses. It is shown one for their backslashes.
_BACKSLASH = "\U0010ff5c"
_SURROGATE_PAIR = r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_REVEALED = {disguise: code for code, disguise in _DISGUISES.items()} | {ord(_BACKSLASH): ord("\\")}
_JSON_TOKEN = r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]]+'

_ANCHOR_NAMES = "An anchor's name may have only these characters: A-Z, a-z, 0-9, _ and -."
# What libyaml says, and the slip that usually lies behind it.
_CAUSES = {
    "scanning an alias": f"Put quotes round a value that starts with *. {_ANCHOR_NAMES}",
    "scanning an anchor": f"{_ANCHOR_NAMES} Put quotes round a value that starts with &.",
    "cannot start any token": "Put quotes round a value that starts with @, ` or %.",
    "mapping values are not allowed": "Check the indentation, and put quotes round a value that holds ': '.",
    "could not find expected ':'": "A key needs a colon and a space after it.",
    "expected key": "Check the indentation, and put quotes round the whole of a value that starts with { or [.",
    "expected '-' indicator": "Check the indentation.",
    "unknown escape character": "Use single quotes round a value that holds a backslash.",
    "invalid Unicode character escape": "A \\u escape is half of a surrogate pair, and the other half is missing.",
    "scanning a quoted scalar": "A quote is never closed.",
    "maximum nesting depth": TOO_DEEP,
}
# What a line may start with that came along with pasted or merged text, in a file of either kind.
_LEFTOVERS = {
    ("```", "~~~"): "The file has a Markdown code fence in it. Remove the fence, and any text outside it.",
    ("<<<<<<< ", ">>>>>>> "): "The file has the markers of a merge conflict in it. Resolve the conflict.",
}
# What stands where `json` stops, and the slip behind it.
_JSON_CAUSES = {
    ("//", "/*", "#"): "JSON has no comments. Remove this one, or use YAML.",
    ("}", "]", ","): "JSON allows no comma after the last item.",
    ("'", "\u201c", "\u2018"): 'JSON takes only straight double quotes (").',
}


def decode(data: bytes) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, without its byte order mark. Raises `Unreadable`."""
    encoding = json.detect_encoding(data)  # YAML 1.2 (section 5.2) tells encodings apart as JSON does
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        raise Unreadable("The file is not UTF-8 text. Save it as UTF-8.", _end_of(before)) from None


def parse(name: str, data: bytes) -> Tree:
    """One file's values, read as its extension says. Raises `Unreadable`."""
    if not name.lower().endswith(SUFFIXES):
        raise Unreadable("Only .yaml, .yml and .json files can be read as config.")
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable(f"The file is over the limit of {MAX_FILE_BYTES >> 20} MB.")
    return (_parse_json if name.lower().endswith(".json") else _parse_yaml)(decode(data))


def _parse_yaml(text: str) -> Tree:
    if not hasattr(yaml, "CBaseLoader"):
        raise SovriumError("This PyYAML was built without libyaml, which reading YAML needs. Install it from a wheel.")
    builder = Builder()
    anchors: dict[str, Measured] = {}
    open_anchors: list[str | None] = []
    source = text.translate(_DISGUISES) if any(chr(code) in text for code in _DISGUISES) else text
    if "\\ud" in source or "\\uD" in source:
        source = re.sub(_SURROGATE_PAIR, lambda found: found[0].replace("\\u", f"{_BACKSLASH}u"), source)
    disguised = source != text
    next_event: Any = yaml.CBaseLoader(source).get_event
    try:
        for event in iter(next_event, None):
            kind, mark = type(event), event.start_mark
            position = mark.line + 1, mark.column + 1
            if kind is yaml.ScalarEvent:
                written = _revealed(event) if disguised else event.value
                if event.tag or event.anchor:
                    _check_properties(event, source, position)
                    is_typed = event.tag in _TYPED_TAGS if event.tag else not event.style
                    value = _resolve(written) if is_typed else written
                    if event.anchor:
                        anchors[event.anchor] = value, VALUE_SIZE + len(written), 0
                elif event.style or (written >= "A" and written not in _WORDS):  # every number sorts before A
                    value = written
                elif written or open_anchors:
                    value = _resolve(written)
                else:
                    continue  # an empty document, as after a closing ---
                builder.add(value, VALUE_SIZE + len(written), position)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if event.tag or event.anchor:
                    _check_properties(event, source, position)
                builder.open({} if kind is yaml.MappingStartEvent else [], position)
                open_anchors.append(event.anchor)
                anchors.pop(event.anchor, None)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                measured = builder.close()
                if anchor := open_anchors.pop():
                    anchors[anchor] = measured
            elif kind is yaml.AliasEvent:
                if event.anchor not in anchors:
                    cause = "Put quotes round a value that starts with *."
                    raise Unreadable(f"Invalid YAML: an alias names no anchor that ends before it. {cause}", position)
                builder.add_nested(*anchors[event.anchor], position)
    except yaml.MarkedYAMLError as error:
        # libyaml trips over a tab on a line that is otherwise blank, which YAML allows and editors leave behind.
        if "\t" in text and (tidied := re.sub(r"(?m)^ *+\t[ \t]*+(?=\r?$)", "", text)) != text:
            return _parse_yaml(tidied)
        raise _leftover(text) or _explain(error, text) from None
    except yaml.reader.ReaderError as error:
        before = source.encode()[: error.position].decode(errors="replace")
        raise Unreadable("Invalid YAML: control characters are not allowed.", _end_of(before)) from None
    return builder.finish()


def _check_properties(event: Any, source: str, position: Position) -> None:
    """Refuse a tag or an anchor that would silently change the value after it."""
    if event.tag and event.tag not in _TYPED_TAGS and event.tag not in _OTHER_TAGS:
        tag = f"The YAML tag {event.tag}" if event.tag.lower() in _FAMILIAR_TAGS else "A YAML tag (a word after !)"
        raise Unreadable(
            f"{tag} means nothing to Sovrium. Write {{$ref: ./file.yaml}} to include a YAML or JSON file, and "
            "$env.NAME for a variable. Put quotes round a value that starts with !.",
            position,
        )
    # libyaml ends an anchor's name at one of these, and takes the rest of the name for the value.
    if event.anchor and source.startswith(tuple(f"&{event.anchor}{each}" for each in "?:%@`"), event.start_mark.index):
        raise Unreadable(f"Invalid YAML. {_CAUSES['scanning an anchor']}", position)


def _revealed(scalar: Any) -> str:
    text: str = scalar.value
    if scalar.style == '"':
        text = re.sub(f"(?:{_BACKSLASH}u....){{2}}", lambda pair: json.loads(f'"{pair[0].translate(_REVEALED)}"'), text)
    return text.translate(_REVEALED)


def _resolve(plain: str) -> object:
    if plain in _WORDS:
        return _WORDS[plain]
    if plain.strip(_NUMERALS):
        return int(plain, 0) if plain.startswith(("0o", "0x")) and re.fullmatch(_OCTAL_OR_HEX, plain) else plain
    try:
        value = float(plain)
    except ValueError:
        return plain
    if len(plain) < 100 and plain.lstrip("+-").isdigit():
        return int(plain)
    # The format has one number type, so `1.0` and `1e3` are integers.
    return int(value) if value.is_integer() else value


def _leftover(text: str) -> Unreadable | None:
    for number, line in enumerate(text.split("\n"), 1):
        for starts, message in _LEFTOVERS.items():
            if line.startswith(starts):
                return Unreadable(message, (number, 1))
    return None


def _explain(error: Any, text: str) -> Unreadable:
    """libyaml's words are fixed sentences, unlike `str(error)`, which may quote the line."""
    said = " ".join(filter(None, (error.problem, error.context)))
    # libyaml notices these two only further on; the fault is where it began to look.
    mark = error.context_mark if "quoted scalar" in said or "simple key" in said else error.problem_mark
    lines = text.split("\n")[max(mark.line - 1, 0) : mark.line + 1]
    if text[mark.index : mark.index + 1] == "\t":
        cause = "Indent with spaces, not tabs."
    elif any(":\xa0" in line for line in lines):
        cause = "A colon here has a no-break space after it. Type a plain space."
    elif any(line.lstrip().startswith(("//", "/*")) for line in lines):
        cause = "A comment in YAML starts with #."
    else:
        cause = next((cause for words, cause in _CAUSES.items() if words in said), "")
    return Unreadable(f"Invalid YAML: {said}. {cause}".rstrip(), (mark.line + 1, mark.column + 1))


def _parse_json(text: str) -> Tree:
    """`json` judges the syntax. It keeps no positions, so the tokens are then read for those."""
    try:
        json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        raise _leftover(text) or _explain_json(error) from None
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None
    builder = Builder()
    line, line_start = 1, 0
    for match in re.finditer(_JSON_TOKEN, text):
        token, position = match[0], (line, match.start() - line_start + 1)
        if token == "\n":
            line, line_start = line + 1, match.end()
        elif token in "{[":
            builder.open({} if token == "{" else [], position)
        elif token in "}]":
            builder.close()
        elif token in ("NaN", "Infinity", "-Infinity"):
            raise Unreadable("Invalid JSON: NaN and Infinity are not JSON values.", position)
        else:
            builder.add(json.loads(token) if token[0] == '"' else _resolve(token), VALUE_SIZE + len(token), position)
    return builder.finish()


def _explain_json(error: json.JSONDecodeError) -> Unreadable:
    if not error.doc.strip():
        return Unreadable("Invalid JSON: the file is empty.")
    cause = next((cause for starts, cause in _JSON_CAUSES.items() if error.doc.startswith(starts, error.pos)), "")
    if "comma" in cause and not error.doc[: error.pos + 1].rstrip("}]").rstrip().endswith(","):
        cause = ""
    return Unreadable(f"Invalid JSON: {error.msg.removesuffix(' at')}. {cause}".rstrip(), (error.lineno, error.colno))


def _end_of(text: str) -> Position:
    return text.count("\n") + 1, len(text) - text.rfind("\n")

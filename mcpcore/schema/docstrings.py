"""Moves what a docstring says of each parameter into that parameter's description.

It reads Google's, NumPy's and Sphinx's styles. A line is moved only if it belongs to an entry for a parameter that
the caller names. Every other line stays where it is, so no text is lost.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_HEADINGS = {"args", "arguments", "parameters", "params", "keyword args", "keyword arguments", "other parameters"}
_SPHINX_FIELDS = {"param", "parameter", "arg", "argument", "key", "keyword"}
_TYPE_WORDS = {"optional", "required", "of", "or", "none", "any", "str", "string", "int", "integer", "float", "bool"}
_TYPE_WORDS |= {"boolean", "number", "list", "dict", "tuple", "set", "union"}
_BULLETS = ("- ", "* ", "• ")
_FENCE = "`" * 3


def split_docstring(lines: list[str], annotations: Mapping[str, object]) -> tuple[str, dict[str, str]]:
    """Gives the prose that is left, and what is said of each parameter in `annotations` that has an entry."""
    described: dict[str, str] = {}
    moved: set[int] = set()
    index = 0
    while index < len(lines):
        line = lines[index].strip().lower()
        if line.startswith(":"):
            index = _read_sphinx_field(lines, index, annotations, described, moved)
        elif (heading := line.strip("*#: ")) in _HEADINGS and (line != heading or _is_underlined(lines, index)):
            index = _read_section(lines, index, annotations, described, moved)
        elif line.startswith(_FENCE):  # an example may look like a section
            index = next((at for at in range(index + 1, len(lines)) if _FENCE in lines[at]), index) + 1
        else:
            index = _end_of_entry(lines, index, _indent(lines[index])) if line.endswith(":") else index + 1
    kept: list[str] = []
    for index, line in enumerate(lines):
        # Where lines were moved from between two blank ones, one blank line is enough.
        if index not in moved and (line or index - 1 not in moved or kept[-1:] != [""]):
            kept.append(line)
    return "\n".join(kept).strip(), described


def _read_section(
    lines: list[str], start: int, annotations: Mapping[str, object], described: dict[str, str], moved: set[int]
) -> int:
    """Reads the entries under a heading, and returns the index of the line after them."""
    is_numpy = _is_underlined(lines, start)
    index = first = _skip_blank(lines, start + 1 + is_numpy)
    depth = _indent(lines[first]) if first < len(lines) else 0
    is_flush = depth <= _indent(lines[start])
    end, is_emptied = start + 1, True
    while index < len(lines) and _indent(lines[index]) == depth and not _is_underlined(lines, index):
        name, kind, text = _entry(lines[index], is_numpy)
        is_ours = name in annotations and name not in described
        # Nothing but its look tells an entry from the prose that follows a section with no indentation.
        if is_flush and not is_ours and (not name.isidentifier() or name.istitle()):
            break
        end = _end_of_entry(lines, index, depth)
        while not is_flush and end < len(lines) and _indent(lines[end]) == depth and _goes_on(lines[index], lines[end]):
            end = _end_of_entry(lines, end, depth)
        if is_ours:
            described[name] = _description(kind, annotations[name], text, lines[index + 1 : end])
            moved.update(range(index, end))
        is_emptied &= is_ours
        index = _skip_blank(lines, end)
    if is_emptied and end > first:
        moved.update(range(start, end))
    return end


def _read_sphinx_field(
    lines: list[str], index: int, annotations: Mapping[str, object], described: dict[str, str], moved: set[int]
) -> int:
    """Reads `:param int count: How many.` or `:type count: int`, if the line is one, and returns the next index."""
    label, _, text = lines[index].strip()[1:].partition(":")
    field, *words = label.split() or [""]
    if not (words and words[-1] in annotations):
        return index + 1
    name, end = words[-1], _end_of_entry(lines, index, _indent(lines[index]))
    if field in _SPHINX_FIELDS and name not in described:
        described[name] = _description(" ".join(words[:-1]), annotations[name], text, lines[index + 1 : end])
    elif not (field == "type" and _is_only_a_type(" ".join([text, *lines[index + 1 : end]]), annotations[name])):
        return end
    moved.update(range(index, end))
    return end


def _entry(line: str, is_numpy: bool) -> tuple[str, str, str]:
    """The name, the type and the text of `name (type): text`, or of NumPy's `name : type`."""
    line = line.strip()
    label, colon, text = (line[2:] if line.startswith(_BULLETS) else line).partition(":")
    if is_numpy:
        return label.strip(), text.strip(), ""
    if "(" in label and ")" not in label:  # the colon was inside the parentheses
        more, colon, text = text.partition("):")
        label = f"{label}:{more})"
    name, _, kind = label.partition("(")
    return name.strip(" `*") if colon else "", kind.strip().removesuffix(")"), text


def _goes_on(entry: str, line: str) -> bool:
    """Whether a line that is indented no more than an entry still belongs to it, as wrapped prose or as a list."""
    if line.lstrip().startswith(_BULLETS):
        return not entry.lstrip().startswith(_BULLETS)
    return not re.match(r" *[*`]*\w+[*`]*(?: *[:(]| -| *$)", line)


def _description(kind: str, annotation: object, text: str, continuation: list[str]) -> str:
    """Joins wrapped lines, and keeps the line breaks of lists, paragraphs and examples."""
    text = text.strip()
    if continuation:
        margin = min(_indent(line) for line in continuation if line)
        is_prose = True
        for line in (line[margin:] for line in continuation):
            was_prose, is_prose = is_prose, bool(line) and not line.startswith((" ", ">>>", _FENCE, *_BULLETS))
            text += (" " if is_prose and was_prose else "\n") + line
    return (f"{text} ({kind})" if kind and not _is_only_a_type(kind, annotation) else text).strip()


def _is_only_a_type(kind: str, annotation: object) -> bool:
    """Whether the text says no more than the schema does, as `list of str, optional` but not `int, in seconds`."""
    return _words(kind) <= _TYPE_WORDS | _words(str(annotation))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def _end_of_entry(lines: list[str], start: int, depth: int) -> int:
    """The index after the lines that are indented below an entry's first."""
    end = start + 1
    while (index := _skip_blank(lines, end)) < len(lines) and _indent(lines[index]) > depth:
        end = index + 1
    return end


def _is_underlined(lines: list[str], index: int) -> bool:
    return index + 1 < len(lines) and lines[index + 1].endswith("-") and not lines[index + 1].strip().strip("-")


def _skip_blank(lines: list[str], index: int) -> int:
    while index < len(lines) and not lines[index]:
        index += 1
    return index


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())

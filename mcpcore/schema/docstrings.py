"""Moves what a docstring says of each parameter into that parameter's description.

It reads Google's, NumPy's and Sphinx's styles. A line is moved only if it belongs to an entry for a parameter that
the caller names. Every other line stays where it is, so no text is lost.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Mapping

_HEADINGS = {"args", "arguments", "parameters", "params", "keyword args", "keyword arguments", "other parameters"}
_SPHINX_FIELDS = {"param", "parameter", "arg", "argument", "key", "keyword"}
_TYPE_WORDS = {"optional", "required", "of", "or", "none", "any", "str", "string", "int", "integer", "float", "bool"}
_TYPE_WORDS |= {"boolean", "number", "list", "dict", "tuple", "set", "union"}
_BULLETS = ("- ", "* ", "• ")
_FENCE = "`" * 3
_BLANK = 1 << 20  # the depth of a blank line, which so belongs to whatever comes before it


class Docstring:
    """A docstring, taken apart.

    Attributes:
        described: What is said of each parameter among `names` that has an entry.
        prose: All the rest, without its common indentation.
    """

    def __init__(self, docstring: str, names: Container[str], annotations: Mapping[str, object]) -> None:
        self.described: dict[str, str] = {}
        self._names = names
        self._annotations = annotations
        lines = f"{docstring.rstrip()}\n".split("\n")
        if "\t" in docstring:
            lines = list(map(str.expandtabs, lines))
        texts = self._texts = list(map(str.strip, lines))
        depths = self._depths = [line.index(texts[at]) if texts[at] else _BLANK for at, line in enumerate(lines)]
        margin = min(depths[1:])
        depths[0], depths[-1] = margin if texts[0] else _BLANK, -1  # so every search ends at the last line
        kept: list[int] = []
        index = 0
        while depths[index] >= 0:
            text, end = texts[index], index + 1
            if not text:
                if kept and texts[kept[-1]]:
                    kept.append(index)
            elif (heading := text.lower().strip("*#: ")) in _HEADINGS and (
                len(heading) < len(text) or _is_underline(texts[end])
            ):
                end = self._read_section(index, kept)
            elif text[0] == ":":
                end = self._read_sphinx_field(index, kept)
            else:
                if text.startswith(_FENCE):  # an example may look like a section
                    end = next((at for at in range(end, len(texts)) if _FENCE in texts[at]), index) + 1
                elif text[-1] == ":":
                    end = self._end_of_block(index)
                kept += range(index, end)
            # The blank line at the end of what was moved still parts its neighbours.
            index = end if texts[end - 1] or not text else end - 1
        self.prose = "\n".join([self._dedented(index, margin) for index in kept]).strip()

    def _read_section(self, start: int, kept: list[int]) -> int:
        """Reads the entries under a heading, and returns the index of the line after them."""
        texts, depths = self._texts, self._depths
        is_numpy = _is_underline(texts[start + 1])
        index = start + 1 + is_numpy
        while depths[index] == _BLANK:
            index += 1
        first, depth = index, depths[index]
        left: list[int] = []
        is_flush = depth <= depths[start]
        while depths[index] == depth >= 0 and not _is_underline(texts[index + 1]):
            name, kind, text = _entry(texts[index], is_numpy)
            is_ours = name in self._names and name not in self.described
            # Nothing but its look tells an entry from the prose that follows a section with no indentation.
            if is_flush and not is_ours and (not name.isidentifier() or name.istitle()):
                break
            end = index + 1
            while depths[end] > depth or (
                depths[end] == depth and not is_flush and texts[end - 1] and _goes_on(texts[index], texts[end])
            ):
                end += 1
            if is_ours:
                self._describe(name, kind, text, index + 1, end)
            else:
                left += range(index, end)
            index = end
        if left or index == first:
            kept += (*range(start, first), *left)
        return index

    def _read_sphinx_field(self, start: int, kept: list[int]) -> int:
        """Reads `:param int count: How many.` or `:type count: int`, if the line is one, and returns the next index."""
        label, _, text = self._texts[start][1:].partition(":")
        field, *words = label.split() or [""]
        name = words.pop() if words and words[-1] in self._names else None
        end = self._end_of_block(start) if name else start + 1
        if name and field in _SPHINX_FIELDS and name not in self.described:
            self._describe(name, " ".join(words), text, start + 1, end)
        elif not (name and field == "type") or self._says_more(" ".join([text, *self._texts[start + 1 : end]]), name):
            kept += range(start, end)
        return end

    def _describe(self, name: str, kind: str, text: str, start: int, end: int) -> None:
        """Joins an entry's wrapped lines to its text, and keeps the line breaks of lists, paragraphs and examples."""
        if start < end and (margin := min(self._depths[start:end])) != _BLANK:
            is_prose = True
            for index in range(start, end):
                line = self._dedented(index, margin)
                was_prose, is_prose = is_prose, bool(line) and not line.startswith((" ", ">>>", _FENCE, *_BULLETS))
                text += (" " if is_prose and was_prose else "\n") + line
        if kind and self._says_more(kind, name):
            text = f"{text.strip()} ({kind})"
        self.described[name] = text.strip()

    def _says_more(self, kind: str, name: str) -> bool:
        """Whether a type says more than the schema does, as `int, in seconds` does and `list of str, optional` not."""
        if _TYPE_WORDS.issuperset(kind.replace(",", " ").split()):
            return False
        return not _words(kind) <= _TYPE_WORDS | _words(str(self._annotations.get(name)))

    def _end_of_block(self, start: int) -> int:
        """The index after the lines that are indented below this one."""
        end = start + 1
        while self._depths[end] > self._depths[start]:
            end += 1
        return end

    def _dedented(self, index: int, margin: int) -> str:
        return self._texts[index] and " " * (self._depths[index] - margin) + self._texts[index]


def _entry(line: str, is_numpy: bool) -> tuple[str, str, str]:
    """The name, the type and the text of `name (type): text`, or of NumPy's `name : type`."""
    label, colon, text = (line[2:] if line[:2] in _BULLETS else line).partition(":")
    if is_numpy:
        return label.strip(), text.strip(), ""
    kind = ""
    if "(" in label:
        if ")" not in label:  # the colon was inside the parentheses
            more, colon, text = text.partition("):")
            label = f"{label}:{more})"
        label, _, kind = label.partition("(")
        kind = kind.strip().removesuffix(")")
    return colon and label.strip(" `*"), kind, text


def _goes_on(entry: str, line: str) -> bool:
    """Whether a line that is indented no more than an entry still belongs to it, as wrapped prose or as a list."""
    if line[:2] in _BULLETS:
        return entry[:2] not in _BULLETS
    label = line.partition(":")[0]
    return not (label.isidentifier() or label.partition("(")[0].partition(" -")[0].strip(" `*").isidentifier())


def _is_underline(text: str) -> bool:
    return text[-1:] == "-" and not text.strip("-")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))

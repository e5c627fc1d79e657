"""What is wrong with a config. A finding may repeat a name from the config, but never a value."""

from __future__ import annotations

import re
from functools import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Path = tuple[str | int, ...]

HIDDEN = "***"
# Narrow on purpose: `{token:abc}`, `KEY=abc` and `token abc` are slips that make a credential part of a key or name.
_WORD = r"[\w$@/.-]{1,64}"
_BLANKS = " \t\r\n\xa0\u200b\u202f\u3000\ufeff"  # with those that pasted text brings along
_SHORTEST_CREDENTIAL = 12  # a shorter name is repeated without a look at whether it is random
# Words, in any of the ways of joining them. Passwords have digits or odd capitals, so these have next to none.
_PLAIN = r"""(?x) /? (?: \$? (?: [A-Z]?[a-z]{1,20}+ (?:[A-Z][a-z]{2,20}+)*+ [A-Z]{0,4} | [A-Z]{1,20}+ | [a-z]?\d{1,2} )
                       (?: [-_./ ] | $ ) )++ | /"""


class Finding:
    """One fault. `path` leads to it in the resolved document; `file`, `line` and `column` on disk.

    Args:
        accepted: The names that may stand there.
        written: The name that stands there instead. The message suggests the nearest accepted one.
        key: The offending key, where the fault is one key of the mapping at `path`.
        notice: A code that makes this a likely mistake, which leaves the config valid.
        escapes: Whether it is about a `$ref` that leaves the project or names a protected location.
        note: A sentence that ends the message.
        otherwise: A sentence in place of the suggestion, if there is none.
    """

    def __init__(
        self,
        path: Path,
        message: str,
        *,
        accepted: list[Any] | None = None,
        written: str | None = None,
        key: str | None = None,
        notice: str | None = None,
        escapes: bool = False,
        note: str = "",
        otherwise: str = "",
    ) -> None:
        self.path = path
        self._complaint = message
        self._written = written
        self.accepted = accepted
        self.key = key
        self.notice = notice
        self.escapes = escapes
        self._note = note
        self._otherwise = otherwise
        self.fragment: str | None = None  # a key that may be the tail of a password, and so is hidden
        self.file = ""
        self.line = self.column = 0

    def copy(self) -> Finding:
        twin = Finding((), "")
        vars(twin).update(vars(self))
        vars(twin).pop("message", None)  # which depends on where the finding turns out to stand
        return twin

    def at(self, file: str, line: int = 0, column: int = 0) -> Finding:
        self.file, self.line, self.column = file, line, column
        return self

    @cached_property
    def message(self) -> str:
        """The search for a near miss is slow, so it waits until a finding is shown."""
        return f"{self._with_suggestion()} {self._note}".rstrip()

    def _with_suggestion(self) -> str:
        written = (self._written or "").strip(_BLANKS)
        cause = " It has white space before or after it." if is_padded(self._written or "") else ""
        complaint = self._complaint + cause
        if written and (meant := nearest(written, self.accepted or ())):
            return f"{complaint} Did you mean {quoted(meant)}?"
        doubtful = self.fragment or (written and not is_plain(written) and self._written)
        complaint = complaint.replace(f"'{doubtful}'", f"'{HIDDEN}'") if doubtful else complaint
        return complaint if cause else f"{complaint} {self._otherwise}".rstrip()

    @property
    def identity(self) -> object:
        """What stays the same about a fault when lines or list items around it come and go."""
        keys = tuple(step for step in self.path if isinstance(step, str))
        return keys, self.key, self._written, re.sub(r"\[\d+\]|\b(?:line|column) \d+", "", self._complaint)

    @property
    def dotted_path(self) -> str:
        return dotted(tuple(HIDDEN if step == self.fragment else step for step in self.path))

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file

    def to_json(self) -> dict[str, Any]:
        known = {"accepted": self.accepted, "sourceFile": self.file, "line": self.line, "column": self.column}
        always = {"path": self.dotted_path, "message": self.message, "severity": "error"}
        return always | {key: value for key, value in known.items() if value}

    def __str__(self) -> str:
        if self.notice:
            return f"{self.notice}: {self.message} ({self.place})"
        message = f"{self.message} (at {self.dotted_path})" if self.path else self.message
        return f"{self.place}: {message}" if self.file else message


def is_word(text: str) -> bool:
    """Whether text could be a key, or a value from a closed list, and does not look like a credential."""
    if re.fullmatch(_WORD, text) is None:
        return False
    if len(text) < _SHORTEST_CREDENTIAL:
        return True
    from sovrium.credentials import hide

    return hide(text) == text


def is_plain(text: str) -> bool:
    """Whether an unknown name is plainly not a secret, and so may be repeated although it is no near miss."""
    from sovrium.credentials import hide

    return re.fullmatch(_PLAIN, text) is not None and hide(text, strict=True) == text


def is_padded(text: str) -> bool:
    return text != text.strip(_BLANKS)


def is_name(text: str) -> bool:
    """Whether text could be the name of something that the config declares, which may have spaces."""
    return is_word(text.replace(" ", "_"))


def quoted(name: object, is_safe: Callable[[str], bool] = is_name) -> str:
    """A name from the config, fit for a message. What does not look like one is hidden."""
    text = str(name)
    return f"'{text if is_safe(text) else HIDDEN}'"


def dotted(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step if is_word(step) else HIDDEN}" for step in path)
    return "".join(steps).removeprefix(".")


def nearest(name: str, known: Iterable[object], cutoff: float = 0.65) -> str | None:
    """The known name of which this one is likely a misspelling."""
    from sovrium.spelling import Vocabulary

    return Vocabulary(known).nearest(name, cutoff)

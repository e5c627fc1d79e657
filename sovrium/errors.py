"""The errors that end a command, for a person to read, and those that end a tool call, for a model."""

from __future__ import annotations

from mcpcore import ToolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from sovrium.findings import Finding


class SovriumError(Exception):
    """Ends a command. Its text is all that the user sees."""


class NewerFormat(SovriumError):
    """A stored file that a later version wrote."""


class Refusal(ToolError):
    """Ends a tool call. The message names what was refused and what to do next."""

    def __init__(self, reason: str, message: str, findings: Iterable[Finding] | None = None) -> None:
        listed = {} if findings is None else {"findings": [finding.to_json() for finding in findings]}
        super().__init__({"refused": reason, "message": message, **listed})
        self.reason = reason
        self.message = message


def explain(error: OSError) -> str:
    return f"{error.strerror} ({error.filename})" if error.filename else str(error.strerror)

"""Every reason for which a call is denied, and the step of the order that gives it."""

from __future__ import annotations

from mcpcore.errors import ToolError

REASONS = {
    "invalid": (1, "There is no valid grant for this call."),
    "revoked": (1, "The grant, or one that it derives from, has been revoked."),
    "expired": (1, "The grant, or one that it derives from, has expired."),
    "malformed-path": (2, "A path must be text of ordinary length, with no control character or name of dots alone."),
    "outside-root": (2, "The path leads outside the root."),
    "broken-link": (2, "The path cannot be followed to its end."),
    "out-of-scope": (2, "The path is outside the granted scope."),
    "operation": (3, "The operation is not granted."),
    "protected": (4, "The path is in a protected location."),
    "policy": (4, "A policy forbids this use of the path."),
}


class Denied(ToolError):
    """A refusal, as facts that a product can put in its own words. Left uncaught, it is the call's error result.

    `details` is shown to the caller, like the path and the operation.
    """

    def __init__(
        self, reason: str, *, path: str | None = None, operation: str | None = None, **details: object
    ) -> None:
        self.step, message = REASONS[reason]
        self.reason = reason
        self.path = path
        self.operation = operation
        self.details = details
        facts = {"denied": reason, "message": message, "path": path, "operation": operation, **details}
        super().__init__({name: fact for name, fact in facts.items() if fact is not None})

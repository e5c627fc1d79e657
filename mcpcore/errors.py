"""Failures whose text is meant for the model, and the report of any other failure to the operator."""

from __future__ import annotations

import os
import sys


class ToolError(Exception):
    """Ends a call with an `isError` result. The payload is text, or a JSON value that is sent as text.

    With `close`, the session ends once the client has the answer.
    """

    def __init__(self, payload: object, *, close: bool = False) -> None:
        super().__init__(payload)
        self.payload = payload
        self.close = close


class InvalidArguments(ToolError):
    """The arguments do not fit the function's schema, so it did not run."""


class MissingCapability(ToolError):
    """The function asked the client a kind of question that the client does not answer."""

    def __init__(self, required: dict[str, object]) -> None:
        super().__init__(f"This needs a client that supports {' and '.join(required)}.")
        self.required = required


class ResourceNotFound(ToolError):
    """Raise it from a resource template's function when the URI fits the template but names nothing."""

    def __init__(self) -> None:
        super().__init__("Resource not found")


def report(error: BaseException) -> None:
    """Prints the traceback from where the author's code begins."""
    library, frames = os.path.dirname(__file__) + os.sep, error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_code.co_filename.startswith(library):
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)

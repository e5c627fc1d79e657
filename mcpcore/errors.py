"""Failures whose text is meant for the model, and the report of any other failure to the operator."""

from __future__ import annotations

import os


class ToolError(Exception):
    """Ends a call with an `isError` result. The payload is text, or an exception or a JSON value to send as text.

    With `close`, the session ends once the client has the answer.
    """

    payload: object

    def __init__(self, payload: object, *, close: bool = False) -> None:
        if isinstance(payload, BaseException):
            payload = payload.payload if isinstance(payload, ToolError) else str(payload) or type(payload).__name__
        super().__init__(payload)
        self.payload = payload
        self.close = close

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles without calling `__init__`, so that a subclass with other parameters crosses a process pool too."""
        return Exception.__new__, (type(self), *self.args), vars(self)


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


def report(error: BaseException, summary: str = "A request failed") -> None:
    """Logs an unforeseen exception to the logger "mcpcore", with its traceback from where the author's code begins."""
    import logging

    library, frames = os.path.dirname(__file__) + os.sep, error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_code.co_filename.startswith(library):
        frames = frames.tb_next
    logging.getLogger("mcpcore").error(summary, exc_info=(type(error), error, frames))

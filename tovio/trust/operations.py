"""What a token can be allowed to do."""

from typing import Literal, get_args

Operation = Literal["read", "write", "delete", "commit", "conflict:resolve", "check", "sub-token:issue"]

OPERATIONS: tuple[str, ...] = get_args(Operation)
DELEGATE = "sub-token:issue"
USUAL = tuple(operation for operation in OPERATIONS if operation != DELEGATE)


def title_of(operation: str) -> str:
    """As a denial names it: `SubTokenIssue`."""
    return "".join(filter(str.isalpha, operation.title()))

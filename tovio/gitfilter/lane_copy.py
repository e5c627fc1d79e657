"""The mark of a work tree that `tovio checkout` made, which tells the filter what to leave sealed there."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from tovio.errors import TovioError, require_format

FORMAT = "tovio-checkout-v1"
_FILE_NAME = "tovio-checkout"  # in the work tree's own git directory


class LaneCopy(NamedTuple):
    commit: str | None  # what was last checked out
    keys: list[str]  # the ids of the keys that the lane's token holds


def read_mark(git_directory: str) -> LaneCopy | None:
    """None for any other work tree. An empty mark is of a copy whose commit and keys are not known."""
    path = os.path.join(git_directory, _FILE_NAME)
    try:
        with open(path, "rb") as file:
            if not (text := file.read()):
                return LaneCopy(None, [])
        stored = json.loads(text)
        require_format(stored["version"], FORMAT)
        return LaneCopy(stored["commit"], stored["keys"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise TovioError("storage", problem=f"{path} is damaged. Remove the copy, and check it out again.") from None


def write_mark(git_directory: str, copy: LaneCopy) -> None:
    with open(os.path.join(git_directory, _FILE_NAME), "w") as file:
        json.dump({"version": FORMAT, **copy._asdict()}, file)

"""The file that a caller's path means, and the three checks on where it is."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeVar

from mcpcore.enforcement import Denied
from sovrium import disk
from sovrium.errors import Refusal
from sovrium.findings import Finding
from sovrium.loading import MAX_FILE_BYTES, SUFFIXES
from sovrium.project import Project

Subject = TypeVar("Subject")
Complaint = str | tuple[str, list[Finding]] | None  # a message, perhaps with findings

NOT_CONFIG = (
    "{} is not a config file: the config has never included it, and these tools did not create it."
    " If it belongs to the app, the user has to add its $ref by hand."
)


class Target:
    """The file that a caller's path names. Run `PATH_CHECKS` on it before using its attributes."""

    def __init__(self, project: Project, given: str) -> None:
        self.project = project
        self.given = given

    @cached_property
    def name(self) -> str:
        return self.project.confine(self.given)

    @property
    def path(self) -> str:
        return self.project.path(self.name)

    @cached_property
    def data(self) -> bytes | None:
        """What the file held when this was first asked; None if there was no file."""
        return disk.read(self.path)


def outside_project(target: Target) -> str | None:
    advice = "Give a path relative to the project directory, as _config_list_files does."
    try:
        directory = os.path.realpath(os.path.dirname(target.path))
    except Denied as denial:
        fault = "is not a usable path" if denial.reason == "malformed-path" else "is outside the project directory"
        return f"{target.given[:200]!r} {fault}. {advice}"
    if target.name and target.project.name_of(directory) is None:
        return f"{target.name} is outside the project directory: a symlink on the way leads out. {advice}"
    return None


def protected_location(target: Target) -> str | None:
    location = target.project.protection(target.name)
    return location and f"{target.name} is in a protected location, {location}. Only the user may read or change it."


def not_config_file(target: Target) -> str | None:
    name, path = target.name, target.path
    if not name.lower().endswith(SUFFIXES):
        return f"{name or '.'} is not a config file. Only .yaml, .yml and .json files can be read and written."
    if os.path.realpath(path) != path or os.path.islink(path):
        return f"{name} is a symlink, or is reached through one. Use the real path, which _config_list_files gives."
    if os.path.exists(path) and not (os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE_BYTES):
        return f"{name} is not a regular file of at most {MAX_FILE_BYTES >> 20} MB."
    return None


# The location comes before the extension, so that `.env` is refused for what it is.
PATH_CHECKS = {
    "outside-project": outside_project,
    "protected-location": protected_location,
    "not-config-file": not_config_file,
}


def run(checks: Mapping[str, Callable[[Subject], Complaint]], subject: Subject) -> None:
    """Raise the first complaint, under its check's name."""
    for reason, check in checks.items():
        if objection := check(subject):
            raise Refusal(reason, objection) if isinstance(objection, str) else Refusal(reason, *objection)


def is_writable(project: Project, name: str) -> bool:
    target = Target(project, name)
    return not any(check(target) for check in PATH_CHECKS.values())

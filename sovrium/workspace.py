"""A project together with what has been worked out about its files, so that an edit costs only what it touched."""

from __future__ import annotations

import os

from sovrium.loading import load, load_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from sovrium.loading import Config, LoadCache
    from sovrium.project import Project
    from sovrium.validation import Report
    from sovrium.walk import WalkCache


class Workspace:
    """Loads and validates one project, and owns the caches of both. Each server and each instance has one.

    Any thread may use it. A cached entry is checked before it is used, so a race costs only time.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.included: set[str] = set()  # the names of all files that it has seen the config include
        self._parts: LoadCache = {}
        self._pieces: WalkCache = {}

    def load(self, overlay: Mapping[str, bytes | None] | None = None) -> Config:
        self.recover()
        config = load(self.project, overlay, self._parts)
        if overlay is None:
            self.included = self.included.union(file.name for file in config.files)
        return config

    def recover(self) -> None:
        """Wait for a write that is under way, or finish one that a crash cut short, so that no half of one is read."""
        if os.path.exists(self.project.journal):
            from contextlib import suppress

            from sovrium.transaction import locked

            with suppress(OSError), locked(self.project):  # a project that we may not write to is still read
                pass

    def load_name(self) -> object:
        self.recover()
        return load_name(self.project, self._parts)

    def redact(self, config: Config) -> object:
        from sovrium.redaction import redact

        return redact(config.document, self.project.environ, self._pieces)

    def schema(self, path: str) -> dict[str, Any]:
        from sovrium.schema import answer

        return answer(self.load(), path, self._pieces)

    def validate(self, config: Config) -> Report:
        from sovrium.validation import validate

        return validate(config, self._pieces)

"""The four read tools. The model is imported by the first call that needs it, not by the handshake."""

from __future__ import annotations

import re

from mcpcore import Tool
from sovrium.errors import NewerFormat, Refusal
from sovrium.loading import load, load_name
from sovrium.status import read_status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from sovrium.loading import Config
    from sovrium.project import Project

# Clients cut an answer at about 25,000 tokens, and some count its text and its structured form together.
SCHEMA_SIZE = 32_000
_LONGEST_APP_NAME = 64 - len("_config_write_file")


class Reader:
    def __init__(self, project: Project, served: Callable[[], Config] | None = None) -> None:
        self._project = project
        self._served = served

    def read(self) -> dict[str, Any]:
        """Read the app's whole config, with every $ref resolved. Returns config, files and configHash.

        Secrets come back as ***, and so do values that do not fit the schema. Never write *** into a file.
        """
        from sovrium.redaction import redact

        config = self._served() if self._served else load(self._project)
        if config.findings:
            return _verdict(config)
        return {
            "config": redact(config.document, self._project.environ),
            "files": [file.path for file in config.files],
            "configHash": config.hash,
        }

    def validate(self) -> dict[str, Any]:
        """Check the config as it is on disk now. Returns valid, findings and notices.

        Each finding gives the path, file, line and what belongs there. A notice is a likely mistake in a valid config.
        """
        return _verdict(load(self._project))

    def schema(self, path: str = "") -> dict[str, Any]:
        """Get the JSON Schema of the config format, or of one part of it. Read the part before you write it.

        A part too large for one answer is left open, and its description names the path to ask for next.

        Args:
            path: A dotted config path, such as tables.fields, pages or automations.trigger. It may name a variant, as
                in tables.fields.currency, pages.components.data-table or automations.actions.email.send.
        """
        from sovrium.schema import UnknownPath, publish

        try:
            return self._no_config() or publish(path, SCHEMA_SIZE)
        except UnknownPath as error:
            raise Refusal("unknown-schema-path", str(error)) from None

    def status(self) -> dict[str, Any]:
        """Get what a running instance says of itself, such as its configHash and last reload, or state not-running."""
        try:
            return self._no_config() or read_status(self._project)
        except NewerFormat as error:
            raise Refusal("newer-format", str(error)) from None

    def _no_config(self) -> dict[str, Any] | None:
        """So that a client pointed at the wrong folder hears of it from whichever tool it calls."""
        return None if self._served or self._project.config_file() else self.validate()


def _verdict(config: Config) -> dict[str, Any]:
    from sovrium.validation import validate

    return validate(config).to_json()


def read_tools(
    project: Project,
    served: Callable[[], Config] | None = None,
    visible: Callable[[Any], bool] | None = None,
    prefix: str = "",
) -> dict[str, Tool]:
    """The tools by their full names. `served` gives the config of a running instance, which `read` then shows."""
    prefix = prefix or tool_prefix(project)
    reader = Reader(project, served)
    functions: dict[str, tuple[Callable[..., object], str]] = {
        "read": (reader.read, "Read the config"),
        "validate": (reader.validate, "Validate the config"),
        "schema": (reader.schema, "Look up the config format"),
        "status": (reader.status, "Get the instance's status"),
    }
    return {
        prefix + name: Tool(
            function, title=title, read_only=True, destructive=False, idempotent=True, open_world=False, visible=visible
        )
        for name, (function, title) in functions.items()
    }


def tool_prefix(project: Project) -> str:
    """`crm_config_` for the app `crm`, in the characters and the length that every client takes."""
    app_name = load_name(project)
    reduced = re.sub(r"[^A-Za-z0-9_-]+", "_", app_name).strip("_") if isinstance(app_name, str) else ""
    return f"{reduced[:_LONGEST_APP_NAME] or 'sovrium'}_config_"

"""The eight tools: four that read a config and four that edit it. A call imports what it needs, so listing is quick."""

from __future__ import annotations

import re

from mcpcore import Tool
from sovrium.errors import NewerFormat, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from sovrium.loading import Config
    from sovrium.workspace import Workspace

_LONGEST_APP_NAME = 64 - len("_config_write_file")


class Reader:
    def __init__(self, workspace: Workspace, served: Callable[[], Config] | None = None) -> None:
        self._workspace = workspace
        self._project = workspace.project
        self._served = served

    def read(self) -> dict[str, Any]:
        """Read the app's whole config, with every $ref resolved. Returns config, files and configHash.

        Secrets come back as ***, and so do values that do not fit the schema. Never write *** into a file.
        """
        from sovrium.redaction import redact

        config = self._served() if self._served else self._workspace.load()
        if config.findings:
            return self._workspace.validate(config).to_json()
        return {
            "config": redact(config.document, self._project.environ),
            "files": [file.path for file in config.files],
            "configHash": config.hash,
        }

    def validate(self) -> dict[str, Any]:
        """Check the config as it is on disk now. Returns valid, findings and notices.

        Each finding gives the path, file, line and what belongs there. A notice is a likely mistake in a valid config.
        """
        return self._workspace.validate(self._workspace.load()).to_json()

    def schema(self, path: str = "") -> dict[str, Any]:
        """Get the JSON Schema of the config format, or of one part of it. Read the part before you write it.

        An answer shows one level, with descriptions and an example, and names the paths to ask for below it.

        Args:
            path: A dotted config path, such as tables.fields, pages or automations.trigger. It may name a variant, as
                in tables.fields.currency, pages.components.kanban or automations.actions.email.send.
        """
        from sovrium.schema import UnknownPath, answer

        try:
            return self._no_config() or answer(self._workspace.load(), path)
        except UnknownPath as error:
            raise Refusal("unknown-schema-path", str(error)) from None

    def status(self) -> dict[str, Any]:
        """Get what a running instance says of itself, such as its configHash and last reload, or state not-running."""
        from sovrium.runstate import read_status

        try:
            return self._no_config() or read_status(self._project)
        except NewerFormat as error:
            raise Refusal("newer-format", str(error)) from None

    def _no_config(self) -> dict[str, Any] | None:
        """So that a client pointed at the wrong folder hears of it from whichever tool it calls."""
        return None if self._served or self._project.config_file() else self.validate()


def read_tools(
    workspace: Workspace,
    served: Callable[[], Config] | None = None,
    visible: Callable[[Any], bool] | None = None,
    prefix: str = "",
) -> dict[str, Tool]:
    """The tools by their full names. `served` gives the config of a running instance, which `read` then shows."""
    prefix = prefix or tool_prefix(workspace)
    reader = Reader(workspace, served)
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


def write_tools(workspace: Workspace) -> dict[str, Tool]:
    """By the names that follow `<app>_config_`."""

    def list_files() -> dict[str, Any]:
        """List the files that make up the config: the root first, then all that its `$ref`s include."""
        from sovrium.editing import editor

        return editor.list_files(workspace)

    def read_file(path: str) -> dict[str, Any]:
        """Read one config file as it is on disk, comments and all, with the sha256 that a write to it needs.

        Args:
            path: A .yaml, .yml or .json file, relative to the project directory.
        """
        from sovrium.editing import editor

        return editor.read_file(workspace, path)

    def write_file(path: str, content: str, expectedSha: str, acknowledgeDataLoss: bool = False) -> dict[str, Any]:
        """Replace or create one config file. Nothing is written unless the whole app stays valid and its data safe.

        Read the file first, and look up what you add with _config_schema. To add a file, write it first, and then add
        `$ref: ./its/path.yaml` to the file that should include it. Give each new table and field an unused `id`, and
        keep an id when you rename. A refusal says what to do next. A write only changes the disk: _config_status
        tells whether a running instance took it.

        Args:
            path: A .yaml, .yml or .json file, relative to the project directory.
            content: The whole new text of the file, not a patch.
            expectedSha: The sha256 from _config_read_file or from your last write to it, or "" to create the file.
            acknowledgeDataLoss: True only after the user has agreed to a loss that a `data-loss` refusal named.
        """
        from sovrium.editing import editor

        return editor.write_file(workspace, path, content, expectedSha, acknowledgeDataLoss)

    def undo() -> dict[str, Any]:
        """Take back the last write, by restoring the newest snapshot that differs from the disk.

        Each call goes one step further back. What it overwrites, edits made by hand included, is saved under `kept`.
        A running instance may refuse to follow, as when that would drop a column: see _config_status.
        """
        from sovrium.editing import editor

        return editor.undo(workspace)

    def tool(function: Any, title: str, *, writes: bool) -> Tool:
        return Tool(
            function, title=title, read_only=not writes, destructive=writes, idempotent=not writes, open_world=False
        )

    return {
        "list_files": tool(list_files, "List config files", writes=False),
        "read_file": tool(read_file, "Read a config file", writes=False),
        "write_file": tool(write_file, "Write a config file", writes=True),
        "undo": tool(undo, "Undo the last config change", writes=True),
    }


def tool_prefix(workspace: Workspace) -> str:
    """`crm_config_` for the app `crm`, in the characters and the length that every client takes."""
    app_name = workspace.load_name()
    reduced = re.sub(r"[^A-Za-z0-9_-]+", "_", app_name).strip("_") if isinstance(app_name, str) else ""
    return f"{reduced[:_LONGEST_APP_NAME] or 'sovrium'}_config_"

"""The write tools as a model sees them. Listing them loads nothing that only a call needs."""

from __future__ import annotations

from mcpcore import Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sovrium.project import Project


def write_tools(project: Project) -> dict[str, Tool]:
    """By the names that follow `<app>_config_`."""

    def list_files() -> dict[str, Any]:
        """List the files that make up the config: the root first, then all that its `$ref`s include."""
        from sovrium.editing import editor

        return editor.list_files(project)

    def read_file(path: str) -> dict[str, Any]:
        """Read one config file as it is on disk, comments and all, with the sha256 that a write to it needs.

        Args:
            path: A .yaml, .yml or .json file, relative to the project directory.
        """
        from sovrium.editing import editor

        return editor.read_file(project, path)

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

        return editor.write_file(project, path, content, expectedSha, acknowledgeDataLoss)

    def undo() -> dict[str, Any]:
        """Take back the last write, by restoring the newest snapshot that differs from the disk.

        Each call goes one step further back. What it overwrites, edits made by hand included, is saved under `kept`.
        A running instance may refuse to follow, as when that would drop a column: see _config_status.
        """
        from sovrium.editing import editor

        return editor.undo(project)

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

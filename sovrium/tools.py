"""The eight tools: four that read a config and four that edit it. A call imports what it needs, so listing is quick."""

# A tool's result is a bare `dict`, for which the library loads nothing that derives an output schema.
# mypy: allow-any-generics

from __future__ import annotations

import re

from mcpcore import Tool
from sovrium.errors import NewerFormat, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from sovrium.loading import Config
    from sovrium.workspace import Workspace

_LONGEST_APP_NAME = 64 - len("_config_write_file")


class Reader:
    """The four read tools, whose docstrings are what a client is told."""

    def __init__(
        self, workspace: Workspace, served: Callable[[], Config] | None = None, writable: bool = False
    ) -> None:
        self._workspace = workspace
        self._project = workspace.project
        self._served = served
        self._writable = writable

    def read(self) -> dict:
        """Read the app's whole config, with every $ref resolved. Returns config, files and configHash.

        Secrets come back as ***, and so do values that do not fit the schema. Never write *** into a file.
        """
        config = self._served() if self._served else self._workspace.load()
        if config.findings:
            return self._workspace.validate(config).to_json()
        return {
            "config": self._workspace.redact(config),
            "files": [file.path for file in config.files],
            "configHash": config.hash,
        }

    def validate(self) -> dict:
        """Check the config as it is on disk now. Returns valid, findings and notices.

        Each finding gives the path, file, line and what belongs there. A notice is a likely mistake in a valid config.
        """
        return self._workspace.validate(self._workspace.load()).to_json()

    def schema(self, path: str = "") -> dict:
        """Get the JSON Schema of the config format, or of one part of it. Read the part before you write it.

        An answer shows one level, with descriptions and an example, and names the paths to ask for below it.

        Args:
            path: A dotted config path, such as tables.fields, pages or automations.trigger. It may name a variant, as
                in tables.fields.currency, pages.components.kanban or automations.actions.email.send.
        """
        from sovrium.schema import UnknownPath

        try:
            # Where the user lets a client edit, an empty folder is a new project rather than the wrong one.
            return (None if self._writable else self._no_config()) or self._workspace.schema(path)
        except UnknownPath as error:
            raise Refusal("unknown-schema-path", str(error)) from None

    def status(self) -> dict:
        """Get what a running instance says of itself, such as its configHash and last reload, or state not-running."""
        from sovrium.runstate import read_status

        try:
            return self._no_config() or read_status(self._project)
        except NewerFormat as error:
            raise Refusal("newer-format", str(error)) from None

    def _no_config(self) -> dict[str, Any] | None:
        """The finding that there is no config, if so. A client in the wrong folder then hears it from every tool."""
        return None if self._served or self._project.config_file() else self.validate()


def read_tools(
    workspace: Workspace,
    *,
    served: Callable[[], Config] | None = None,
    visible: Callable[[Any], bool] | None = None,
    writable: bool = False,
) -> dict[str, Tool]:
    """The tools that read, by the part of their names that follows `<app>_config_`.

    `served` gives the config of a running instance, which `read` then shows.
    """
    reader = Reader(workspace, served, writable)
    functions: dict[str, tuple[Callable[..., object], str]] = {
        "read": (reader.read, "Read the config"),
        "validate": (reader.validate, "Validate the config"),
        "schema": (reader.schema, "Look up the config format"),
        "status": (reader.status, "Get the instance's status"),
    }
    return {
        name: Tool(
            function, title=title, read_only=True, destructive=False, idempotent=True, open_world=False, visible=visible
        )
        for name, (function, title) in functions.items()
    }


def write_tools(workspace: Workspace) -> dict[str, Tool]:
    """The tools that edit, by the part of their names that follows `<app>_config_`."""

    def list_files() -> dict:
        """List the files that make up the config: the root first, then all that its `$ref`s include.

        Files that these tools wrote and that nothing includes yet come last, with `included: false`.
        """
        from sovrium.editing import editor

        return editor.list_files(workspace)

    def read_file(path: str) -> dict:
        """Read one config file as it is on disk, comments and all, with the sha256 that a write to it needs.

        Args:
            path: A .yaml, .yml or .json file, relative to the project directory.
        """
        from sovrium.editing import editor

        return editor.read_file(workspace, path)

    def write_file(
        path: str,
        content: str,
        expectedSha: str,
        acknowledgeDataLoss: bool = False,
        also: Sequence[dict[str, Any]] = (),
        dryRun: bool = False,
    ) -> dict:
        """Replace or create one config file, or several with `also`. Nothing is written if the app would gain a
        finding, or lose data without the user's consent.

        Read each file first, and look up what you add with _config_schema. Use `also` for an edit that spans files, as
        when you rename a table or a role, split a file, or add a file together with its `$ref: ./its/path.yaml`. Give
        each new table and field an unused `id`, and keep an id when you rename. A refusal says what to do next.

        Check the answer's `changes`, and its `migration`, against what you meant. A write only changes the disk:
        _config_status tells whether a running instance took it.
        """
        from sovrium.editing import editor

        others = [(each["path"], each["content"], each["expectedSha"]) for each in also]
        return editor.write_files(workspace, [(path, content, expectedSha), *others], acknowledgeDataLoss, dryRun)

    def undo(acknowledgeDataLoss: bool = False) -> dict:
        """Take back the last write: restore what it changed, and leave later edits. Each call goes one further back.

        What it overwrites is saved under `kept`. If the restored files lack a column or a table that holds data, the
        data stays and a running instance keeps its present config, unless acknowledgeDataLoss is true.

        Args:
            acknowledgeDataLoss: True only after the user has agreed to lose the data in what that write added.
        """
        from sovrium.editing import editor

        return editor.undo(workspace, acknowledgeDataLoss)

    def tool(function: Any, title: str, *, writes: bool, schema: dict[str, Any] | None = None) -> Tool:
        return Tool(
            function,
            title=title,
            input_schema=schema,
            read_only=not writes,
            destructive=writes,
            idempotent=not writes,
            open_world=False,
        )

    return {
        "list_files": tool(list_files, "List config files", writes=False),
        "read_file": tool(read_file, "Read a config file", writes=False),
        "write_file": tool(write_file, "Write config files", writes=True, schema=_write_schema()),
        "undo": tool(undo, "Undo the last config change", writes=True),
    }


def _write_schema() -> dict[str, Any]:
    """Written out, since a TypedDict for the entries of `also` would load `typing` during the handshake."""

    def value(kind: object, description: str) -> dict[str, Any]:
        return {"type": kind, "description": description}

    def record(**properties: object) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": [*file], "additionalProperties": False}

    file = {
        "path": value("string", "A .yaml, .yml or .json file, relative to the project directory."),
        "content": value("string", "The whole new text of the file, not a patch."),
        "expectedSha": value("string", 'The sha256 from your last read or write of the file, or "" to create it.'),
    }
    entry = record(**file | {"content": value(["string", "null"], "The whole new text, or null to delete the file.")})
    return record(
        **file,
        acknowledgeDataLoss=value("boolean", "True only after the user has agreed to a loss that a refusal named."),
        also=value("array", "More files, judged with this one as one app, and written all or none.") | {"items": entry},
        dryRun=value("boolean", "Run every check and report what would change, but write nothing."),
    )


def tool_prefix(workspace: Workspace) -> str:
    """`crm_config_` for the app `crm`, in the characters and the length that every client takes."""
    app_name = workspace.load_name()
    reduced = re.sub(r"[^A-Za-z0-9_-]+", "_", app_name).strip("_") if isinstance(app_name, str) else ""
    return f"{reduced[:_LONGEST_APP_NAME] or 'sovrium'}_config_"

"""The two MCP servers: that of `sovrium mcp` on stdio, and that of a running instance over HTTP."""

from __future__ import annotations

from mcpcore import Server, __version__
from sovrium.project import NOT_RUN
from sovrium.tools import read_tools, tool_prefix, write_tools
from sovrium.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from mcpcore import Tool
    from sovrium.loading import Config
    from sovrium.project import Project

_ON = ("1", "true", "yes", "on")
_OFF = ("", "0", "false", "no", "off")

# The paragraphs of the handshake's instructions. @ stands for the start of a tool's name.
_INTRODUCTION = (
    "This is a Sovrium app: its tables, roles, pages and automations are all declared in a config. @read shows the "
    "config, and @validate says what is wrong with it. Do not guess at the format. Ask @schema for the part that you "
    "need, such as tables, tables.fields.relationship, auth, pages.components.form or automations.actions.email.send. "
    "Each answer follows this project's release, and names the paths below it."
)
_BEGIN = (
    "The project has no config yet. Begin with @write_file: path app.yaml, content `name: my-app`, and an empty "
    "expectedSha. The tools keep their names for this session. Add auth and tables first, and then pages "
    "and automations."
)
_CANNOT_BEGIN = (
    "The project has no config yet. Unless the server was pointed at the wrong folder, ask the user to create app.yaml "
    "with the line `name: my-app`."
)
_EDIT = (
    "To edit, read the file with @read_file, and send all of it to @write_file with that sha256. Put the other files "
    "of an edit that spans several in `also`, and preview one with `dryRun`. A refusal says what to mend. Give every "
    "table and field an `id`, and keep it when you rename. Write a credential as $env.NAME. "
    "Afterwards, read the notices of @validate: they are likely mistakes, such as a misspelled $record.name."
)
_CANNOT_EDIT = "These tools only read. The user gets tools that edit by setting MCP_CONFIG_WRITE=1 and --project."


def build_server(project: Project) -> Server:
    project.may_run_code = project.explicit  # a client may have started us in a stranger's folder
    workspace = Workspace(project)
    writable = _asks_to_write(project) and project.explicit
    tools = read_tools(workspace, writable=writable) | (write_tools(workspace) if writable else {})
    beginning = [_BEGIN if writable else _CANNOT_BEGIN] if project.config_file() is None else []
    return _server(workspace, tools, [_INTRODUCTION, *beginning, _EDIT if writable else _CANNOT_EDIT])


def build_instance_server(workspace: Workspace, served: Callable[[], Config]) -> Server:
    """An instance offers only the read tools, and only to an admin. `served` gives the config that it is serving."""
    tools = read_tools(workspace, served=served, visible=lambda role: role == "admin")
    return _server(workspace, tools, [_INTRODUCTION])


def _server(workspace: Workspace, tools: dict[str, Tool], paragraphs: list[str]) -> Server:
    prefix = tool_prefix(workspace)
    instructions = "\n\n".join(paragraphs).replace("@", prefix)
    named = {prefix + name: tool for name, tool in tools.items()}
    return Server("sovrium", version=__version__, instructions=instructions, tools=named)


def banner(project: Project) -> Iterator[str]:
    """What the person who set the server up should know about it."""
    if path := project.config_file():
        how = "SOVRIUM_CONFIG_FILE" if project.named_config else "auto-discovered"
        yield f"Using {project.name_of(path) or path} ({how})"
    else:
        yield f"No config file found in {project.directory}"
    if path and path.lower().endswith(".ts") and not project.explicit:
        yield NOT_RUN
    if _asks_to_write(project) and not project.explicit:
        yield (
            "MCP_CONFIG_WRITE is ignored, since the project directory was not named. "
            "Pass --project <dir> or set SOVRIUM_PROJECT_DIR to get the write tools."
        )
    elif _write_setting(project) not in _ON + _OFF:
        yield f"MCP_CONFIG_WRITE is ignored, since it is none of {', '.join(_ON)}. Set it to 1 to get the write tools."


def _write_setting(project: Project) -> str:
    return project.environ.get("MCP_CONFIG_WRITE", "").strip().lower()


def _asks_to_write(project: Project) -> bool:
    return _write_setting(project) in _ON

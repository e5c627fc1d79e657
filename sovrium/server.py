"""The two MCP servers: that of `sovrium mcp` on stdio, and that of a running instance over HTTP."""

from __future__ import annotations

from mcpcore import Server, __version__
from sovrium.tools import read_tools, tool_prefix, write_tools
from sovrium.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from sovrium.loading import Config
    from sovrium.project import Project


def build_server(project: Project) -> Server:
    workspace = Workspace(project)
    prefix = tool_prefix(workspace)
    tools = read_tools(workspace, prefix=prefix)
    if _asks_to_write(project) and project.explicit:
        tools |= {prefix + name: tool for name, tool in write_tools(workspace).items()}
    return Server("sovrium", version=__version__, tools=tools)


def build_instance_server(workspace: Workspace, served: Callable[[], Config]) -> Server:
    """An instance offers only the read tools, and only to an admin. `served` gives the config that it is serving."""
    tools = read_tools(workspace, served, visible=lambda role: role == "admin")
    return Server("sovrium", version=__version__, tools=tools)


def banner(project: Project) -> Iterator[str]:
    """What the person who set the server up should know about it."""
    if path := project.config_file():
        how = "SOVRIUM_CONFIG_FILE" if project.named_config else "auto-discovered"
        yield f"Using {project.name_of(path) or path} ({how})"
    else:
        yield f"No config file found in {project.directory}"
    if _asks_to_write(project) and not project.explicit:
        yield (
            "MCP_CONFIG_WRITE is ignored, since the project directory was not named. "
            "Pass --project <dir> or set SOVRIUM_PROJECT_DIR to get the write tools."
        )


def _asks_to_write(project: Project) -> bool:
    return project.environ.get("MCP_CONFIG_WRITE") in ("1", "true", "TRUE")

"""The two MCP servers: that of `sovrium mcp` on stdio, and that of a running instance over HTTP."""

from __future__ import annotations

from mcpcore import Server, __version__
from sovrium.project import NOT_RUN
from sovrium.tools import read_tools, tool_prefix, write_tools
from sovrium.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from sovrium.loading import Config
    from sovrium.project import Project

_ON = ("1", "true", "yes", "on")
_OFF = ("", "0", "false", "no", "off")


def build_server(project: Project) -> Server:
    project.may_run_code = project.explicit  # a client may have started us in a stranger's folder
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

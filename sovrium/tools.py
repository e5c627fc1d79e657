"""The server behind `sovrium mcp`: four tools that read a config and, where that is allowed, four that edit it."""

from __future__ import annotations

from mcpcore import Server, __version__
from sovrium.reading import read_tools, tool_prefix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from sovrium.project import Project


def build_server(project: Project) -> Server:
    prefix = tool_prefix(project)
    tools = read_tools(project, prefix=prefix)
    if _asks_to_write(project) and project.explicit:
        from sovrium.editing.tools import write_tools

        tools |= {prefix + name: tool for name, tool in write_tools(project).items()}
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

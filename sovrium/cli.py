"""The `sovrium` command. Each verb imports only what it runs."""

from __future__ import annotations

import argparse
import gc
import io
import json
import os
import sys

from mcpcore import __version__
from sovrium.errors import SovriumError, explain
from sovrium.project import Project


def _mcp(project: Project, _: argparse.Namespace) -> int:
    with _Lasting():
        from sovrium.server import banner, build_server

        for line in banner(project):
            _log(f"[mcp] {line}")
        server = build_server(project)
    server.serve_stdio(ordered=True)
    return 0


def _validate(project: Project, options: argparse.Namespace) -> int:
    with _Lasting():
        from sovrium.workspace import Workspace

        workspace = Workspace(project)
        config = workspace.load()
        report = workspace.validate(config)
    files = [file.path for file in config.files]
    print(json.dumps({**report.to_json(), "files": files}, indent=2) if options.json else report)
    return 0 if report.valid else 1


def _schema(_: Project, options: argparse.Namespace) -> int:
    from sovrium.schema import publish

    print(json.dumps(publish(options.path), indent=2))
    return 0


def _migrate(project: Project, options: argparse.Namespace) -> int:
    from sovrium.instance.migration import migrate_project

    report = migrate_project(project, options.dry_run, options.acknowledge_data_loss)
    print(json.dumps(report.as_json(), indent=2) if options.json else report)
    return 0 if report.ok else 1


def _start(project: Project, options: argparse.Namespace) -> int:
    from sovrium.instance.lifecycle import start
    from sovrium.server import build_instance_server

    start(project, build_instance_server, options.watch, options.port, options.bind, _log)
    return 0


_COMMANDS = {
    "mcp": (
        _mcp,
        "serve the config to an MCP client on stdin and stdout",
        "claude mcp add sovrium -- sovrium mcp --project ~/apps/crm",
    ),
    "validate": (
        _validate,
        "check the config, and exit with 1 if it is invalid",
        "sovrium validate --project ~/apps/crm",
    ),
    "schema": (_schema, "print the config's JSON Schema, or a part of it", "sovrium schema tables.fields.currency"),
    "migrate": (_migrate, "bring the database in line with the config's tables", "sovrium migrate --dry-run"),
    "start": (_start, "run an instance: its database, its status and MCP over HTTP", "sovrium start --watch"),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "sovrium",
        description="Read, check and edit a Sovrium project's config.",
        epilog="example: sovrium validate --project ~/apps/crm",
        formatter_class=_Formatter,
    )
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    commands = {}
    for name, (run, summary, example) in _COMMANDS.items():
        commands[name] = command = verbs.add_parser(
            name, help=summary, description=summary, epilog=f"example: {example}", formatter_class=_Formatter
        )
        command.set_defaults(run=run)
        command.add_argument("--project", metavar="DIR", help="default: SOVRIUM_PROJECT_DIR, or the working directory")
    for command in (parser, *commands.values()):
        command.add_argument("--version", action="version", version=f"sovrium {__version__}")
    commands["mcp"].description = "Serve the config over MCP. With MCP_CONFIG_WRITE=1 and --project, it can be edited."
    commands["schema"].add_argument("path", nargs="?", default="", metavar="PATH", help="a dotted config path")
    commands["migrate"].add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")
    commands["migrate"].add_argument(
        "--acknowledge-data-loss", action="store_true", help="agree to the drops that an assistant's edit left waiting"
    )
    for name in ("validate", "migrate"):
        commands[name].add_argument("--json", action="store_true", help="print JSON")
    commands["start"].add_argument("--watch", action="store_true", help="reload when a config file changes")
    commands["start"].add_argument("--port", type=int, metavar="N", help="default: PORT, or 3000")
    commands["start"].add_argument("--bind", default="127.0.0.1", metavar="ADDR", help="default: 127.0.0.1")
    return parser


class _Lasting:
    """For work whose objects last as long as the process: the garbage collector would go through them in vain."""

    def __enter__(self) -> None:
        gc.disable()

    def __exit__(self, *_: object) -> None:
        gc.freeze()
        gc.enable()


class _Formatter(argparse.HelpFormatter):
    """With a fixed width: to ask the terminal for it, argparse imports `shutil` and three compressors."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=100)


def _log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def main() -> int:
    options = _parser().parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in the config may not suit the terminal
    try:
        code: int = options.run(Project(options.project), options)
        sys.stdout.flush()
    except SovriumError as error:
        _log(f"sovrium: {error}")
        return 1
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # as after `| head`
            _log(f"sovrium: {explain(error)}.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try the flush again at exit
        return 1
    except KeyboardInterrupt:
        return 130
    return code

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

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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


def _schema(project: Project, options: argparse.Namespace) -> int:
    from sovrium.loading import load
    from sovrium.schema import publish

    project.may_run_code = project.explicit  # the config only tells the release, which is no reason to run it
    text = json.dumps(publish(load(project), options.path), indent=2)
    if options.output is None:
        print(text)
    else:
        os.makedirs(os.path.dirname(options.output) or os.curdir, exist_ok=True)
        with open(options.output, "w", encoding="utf-8") as file:
            print(text, file=file)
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


_ARGUMENTS: dict[str, dict[str, Any]] = {
    "file": {"nargs": "?", "metavar": "FILE", "help": "the root config file; default: the project's"},
    "path": {"nargs": "?", "default": "", "metavar": "PATH", "help": "a dotted config path"},
    "--project": {"metavar": "DIR", "help": "default: FILE's folder, SOVRIUM_PROJECT_DIR, or the working directory"},
    "--json": {"action": "store_true", "help": "print JSON"},
    "--output": {"metavar": "FILE", "help": "write to this file"},
    "--dry-run": {"action": "store_true", "help": "show the plan, and change nothing"},
    "--acknowledge-data-loss": {"action": "store_true", "help": "agree to the drops that an edit left waiting"},
    "-w/--watch": {"action": "store_true", "help": "reload when a config file changes"},
    "--port": {"type": int, "metavar": "N", "help": "default: PORT, or 3000"},
    "--bind": {"default": "127.0.0.1", "metavar": "ADDR", "help": "default: 127.0.0.1"},
    "--version": {"action": "version", "version": f"sovrium {__version__}"},
}
# Each command's function, its own arguments, a summary and an example.
_COMMANDS = {
    "mcp": (
        _mcp,
        "",
        "serve the config to an MCP client on stdin and stdout; MCP_CONFIG_WRITE=1 and --project let it edit",
        "claude mcp add sovrium -- sovrium mcp --project ~/apps/crm",
    ),
    "validate": (
        _validate,
        "file --json",
        "check the config, and exit with 1 if it is invalid",
        "sovrium validate ~/apps/crm/app.yaml",
    ),
    "schema": (
        _schema,
        "path --output",
        "print the config's JSON Schema, or a part of it",
        "sovrium schema tables.fields.currency",
    ),
    "migrate": (
        _migrate,
        "file --dry-run --acknowledge-data-loss --json",
        "bring the database in line with the config's tables",
        "sovrium migrate --dry-run",
    ),
    "start": (
        _start,
        "file -w/--watch --port --bind",
        "run an instance: its database, its status and MCP over HTTP",
        "sovrium start --watch",
    ),
}


def _parse(words: list[str]) -> argparse.Namespace:
    """Only the parser of the command at hand is built, since each takes time that a client waits for."""
    if not words or words[0] not in _COMMANDS:
        parser = _parser("sovrium", "Read, check and edit a Sovrium project's config.", "sovrium validate", "")
        commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
        for name, (_, _, summary, _) in _COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(words[:1])  # prints the help, the version or an error, and exits
    run, arguments, summary, example = _COMMANDS[words[0]]
    parser = _parser(f"sovrium {words[0]}", summary, example, f"{arguments} --project")
    return parser.parse_args(words[1:], argparse.Namespace(run=run, file=None))


def _parser(name: str, description: str, example: str, arguments: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        name, description=description, epilog=f"example: {example}", formatter_class=_Formatter
    )
    for argument in (*arguments.split(), "--version"):
        parser.add_argument(*argument.split("/"), **_ARGUMENTS[argument])
    return parser


def _project(directory: str | None, file: str | None) -> Project:
    """With `--project`, FILE is looked for there first. A FILE that is a folder stands for the project in it."""
    if file is None:
        return Project(directory)
    path = os.path.expanduser(file)
    if directory and os.path.exists(inside := os.path.join(os.path.expanduser(directory), path)):
        path = inside
    path = os.path.abspath(path)
    if os.path.isdir(path):
        return Project(path)
    project = Project(directory or os.path.dirname(path))
    project.named_config = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return project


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
    options = _parse(sys.argv[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in the config may not suit the terminal
    try:
        if "SOVRIUM_RELEASE" in os.environ:
            from sovrium.model.releases import held_release

            held_release(os.environ)  # so that a wrong setting stops every command at once
        code: int = options.run(_project(options.project, options.file), options)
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

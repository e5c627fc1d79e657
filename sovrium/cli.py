"""The `sovrium` command. Each verb imports only what it runs."""

from __future__ import annotations

import io
import json
import os
import sys
from types import SimpleNamespace

from mcpcore import __version__
from sovrium.errors import SovriumError, explain
from sovrium.project import Project


def _mcp(project: Project, _: SimpleNamespace) -> int:
    from sovrium.server import banner, build_server

    for line in banner(project):
        _log(f"[mcp] {line}")
    build_server(project).serve_stdio(ordered=True, restore=False)
    # Every call has ended and closed its files. A pipeline would only wait while Python freed each module.
    sys.stderr.flush()
    os._exit(0)


def _validate(project: Project, options: SimpleNamespace) -> int:
    from sovrium.workspace import Workspace

    workspace = Workspace(project)
    config = workspace.load()
    report = workspace.validate(config)
    files = [file.path for file in config.files]
    print(json.dumps({**report.to_json(), "files": files}, indent=2) if options.json else report)
    return 0 if report.valid else 1


def _schema(project: Project, options: SimpleNamespace) -> int:
    from sovrium.loading import load
    from sovrium.schema import as_text, publish

    project.may_run_code = project.explicit  # the config only tells the release, which is no reason to run it
    text = as_text(publish(load(project), options.path or ""))
    if options.output is None:
        print(text)
    else:
        os.makedirs(os.path.dirname(options.output) or os.curdir, exist_ok=True)
        with open(options.output, "w", encoding="utf-8") as file:
            print(text, file=file)
    return 0


def _migrate(project: Project, options: SimpleNamespace) -> int:
    from sovrium.instance.migration import migrate_project

    report = migrate_project(project, bool(options.dry_run), bool(options.acknowledge_data_loss))
    print(json.dumps(report.to_json(), indent=2) if options.json else report)
    return 0 if report.ok else 1


def _start(project: Project, options: SimpleNamespace) -> int:
    from sovrium.instance.lifecycle import start
    from sovrium.server import build_instance_server

    start(project, build_instance_server, bool(options.watch), options.port, options.bind or "127.0.0.1", _log)
    return 0


# Each argument as the help shows it, and what it is for.
_ARGUMENTS = {
    "file": ("FILE", "the root config file; default: the project's"),
    "path": ("PATH", "a dotted config path"),
    "project": ("--project DIR", "default: FILE's folder, SOVRIUM_PROJECT_DIR, or the working directory"),
    "json": ("--json", "print JSON"),
    "output": ("--output FILE", "write to this file"),
    "dry-run": ("--dry-run", "show the plan, and change nothing"),
    "acknowledge-data-loss": ("--acknowledge-data-loss", "agree to the drops that an assistant's edit left waiting"),
    "watch": ("--watch", "reload when a config file changes; -w for short"),
    "port": ("--port N", "default: PORT, or 3000"),
    "bind": ("--bind ADDR", "default: 127.0.0.1"),
    "version": ("--version", "print the version"),
    "help": ("--help", "print this help"),
}
_SHORT = {"-h": "--help", "-v": "--version", "-w": "--watch"}
_EVERY_COMMAND = ("project", "version", "help")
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
        "file json",
        "check the config, and exit with 1 if it is invalid",
        "sovrium validate ~/apps/crm/app.yaml",
    ),
    "schema": (
        _schema,
        "path output",
        "print the config's JSON Schema, or a part of it",
        "sovrium schema tables.fields.currency",
    ),
    "migrate": (
        _migrate,
        "file dry-run acknowledge-data-loss json",
        "bring the database in line with the config's tables",
        "sovrium migrate --dry-run",
    ),
    "start": (
        _start,
        "file watch port bind",
        "run an instance: its database, its status and MCP over HTTP",
        "sovrium start --watch",
    ),
}


class _BadUsage(Exception):
    """A command line that cannot be read."""


def _parse(verb: str, words: list[str]) -> SimpleNamespace:
    """Reads the words by `_ARGUMENTS`. Loading argparse or getopt would add to the time that every client waits."""
    usages = {name: _ARGUMENTS[name][0] for name in (*_COMMANDS[verb][1].split(), *_EVERY_COMMAND)}
    values: dict[str, object] = dict.fromkeys(_ARGUMENTS)
    pending, rest = iter(words), list[str]()
    for word in pending:
        option, equals, value = _SHORT.get(word, word).partition("=")
        name = option.removeprefix("--")
        usage, _, placeholder = usages.get(name, "").partition(" ")
        if word == "--":
            rest += pending
        elif word == "-" or not word.startswith("-"):
            rest.append(word)
        elif usage != option:
            raise _BadUsage(f"option {option} not recognized")
        elif placeholder:
            values[name] = _option_value(option, value if equals else next(pending, None))
        elif equals:
            raise _BadUsage(f"{option} takes no value")
        else:
            values[name] = True
    positional = [name for name, usage in usages.items() if usage.isupper()]
    if len(rest) > len(positional):
        raise _BadUsage(f"unexpected argument {rest[-1]}")
    values.update(zip(positional, rest, strict=False))
    return SimpleNamespace(**{name.replace("-", "_"): value for name, value in values.items()})


def _option_value(option: str, text: str | None) -> str | int:
    if text is None:
        raise _BadUsage(f"{option} needs a value")
    if option == "--port" and not (text.isascii() and text.isdigit()):
        raise _BadUsage("--port takes a number")
    return int(text) if option == "--port" else text


def _help(verb: str | None) -> str:
    if verb is None:
        usage, summary, example = "COMMAND [OPTIONS]", "read, check and edit a Sovrium app's config", "sovrium validate"
        rows = [(name, command[2]) for name, command in _COMMANDS.items()]
    else:
        _, names, summary, example = _COMMANDS[verb]
        rows = [_ARGUMENTS[name] for name in (*names.split(), *_EVERY_COMMAND)]
        usage = " ".join([verb, *(f"[{argument}]" for argument, _ in rows[:-2])])
    width = max(len(name) for name, _ in rows)
    listing = "\n".join(f"  {name:{width}}  {words}" for name, words in rows)
    return f"usage: sovrium {usage}\n\n{summary}\n\n{listing}\n\nexample: {example}"


def _run(words: list[str]) -> int:
    verb = words[0] if words and words[0] in _COMMANDS else None
    if verb:
        options = _parse(verb, words[1:])
    elif words and (asked := _SHORT.get(words[0], words[0]).lstrip("-")) in ("help", "version"):
        options = SimpleNamespace(help=asked == "help", version=asked == "version")
    else:
        raise _BadUsage(f"the first word must be a command: {', '.join(_COMMANDS)}")
    if verb is None or options.help or options.version:
        print(_help(verb) if options.help else f"sovrium {__version__}")
        return 0
    if "SOVRIUM_RELEASE" in os.environ:
        from sovrium.model.releases import held_release

        held_release(os.environ)  # so that a wrong setting stops every command at once
    return _COMMANDS[verb][0](_project(options.project, options.file), options)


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


def _log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in the config may not suit the terminal
    try:
        code = _run(sys.argv[1:])
        sys.stdout.flush()
    except _BadUsage as error:
        _log(f"sovrium: {error}. See --help.")
        return 2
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

"""Confining a check: with bubblewrap, or with a command of the human's own. A check never runs unconfined."""

from __future__ import annotations

import json
import os
import select
import shutil
import signal
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory, TemporaryFile

from tovio.checks import process
from tovio.checks.check import Check
from tovio.checks.host import Host, is_inside
from tovio.checks.process import Outcome, Watch
from tovio.errors import TovioError

PLACEHOLDER = "{directory}"

_ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--proc", "/proc", "--remount-ro", "/proc"),  # or a check that root runs could write to /proc/sys
    *("--dev", "/dev", "--dir", "/tmp"),
)
# The shell reports a missing program as the check's own failure, which tells that from a failure of bubblewrap.
_EXEC = "/bin/sh", "-c", 'exec "$@"', "sh"
_without_overlays: set[tuple[str, ...]] = set()  # each bubblewrap that has failed to make them, with the mounts

Writable = Callable[[str, str], list[str]]  # the options that show a source at a destination, and throw writes away


def find_bubblewrap() -> str:
    if sys.platform == "linux" and (program := shutil.which("bwrap")):
        return program
    raise TovioError("no-sandbox", problem="bubblewrap is not installed")


def run_in_bubblewrap(host: Host, check: Check, folder: str, arguments: Sequence[str], watch: Watch) -> Outcome:
    """Run a check with `folder` at the repository's own path."""
    bubblewrap = find_bubblewrap()

    def attempt(writable: Writable) -> tuple[bool, Outcome]:
        options = [*_ISOLATION, *_file_system(host, folder, writable), "--dir", host.home, "--chdir", host.root]
        return _run(bubblewrap, options, check, [*_EXEC, *check.command, *arguments], watch)

    if (key := (bubblewrap, *sorted(host.mounts))) not in _without_overlays:
        has_run, outcome = attempt(lambda source, place: ["--overlay-src", source, "--tmp-overlay", place])
        if has_run:
            return outcome
        _without_overlays.add(key)
    # Overlays need bubblewrap 0.11 and Linux 5.11, and not every file system can lie under one.
    with TemporaryDirectory(prefix="tovio-check-") as scratch:
        has_run, outcome = attempt(lambda source, place: ["--bind", _copy_into(scratch, source), place])
    if not has_run:
        raise TovioError("no-sandbox", problem=outcome.output.strip())
    return outcome


def run_in_own_sandbox(root: str, check: Check, folder: str, arguments: Sequence[str], watch: Watch) -> Outcome:
    """Run a check under the human's command, in a copy of `folder` and the mounts that is then thrown away."""
    with TemporaryDirectory(prefix="tovio-check-", ignore_cleanup_errors=True) as scratch:
        copy = _copy(folder, os.path.join(os.path.realpath(scratch), "files"))
        for mount in check.mounts:
            _copy(os.path.join(root, mount), os.path.join(copy, mount))
        program, *options = (word.replace(PLACEHOLDER, copy) for word in check.sandbox or ())
        command = [find_sandbox(program, check), *options, *check.command, *arguments]
        return process.run(command, copy, _environment(check), check.timeout, watch)


def find_sandbox(program: str, check: Check) -> str:
    """The sandbox's program. A relative path would be looked up among the agent's files."""
    if (found := shutil.which(program, path=check.search_path)) and os.path.isabs(found):
        return found
    raise TovioError("no-sandbox", problem=f"`{program}` is neither on the PATH nor the absolute path of a program")


def _environment(check: Check) -> dict[str, str]:
    """Bubblewrap itself is given no more, since a check can read its environment in /proc."""
    clean = {"PATH": check.search_path, "HOME": os.path.expanduser("~"), "LANG": "C.UTF-8", "CI": "true"}
    return clean | {"NO_COLOR": "1"} | {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}


def _file_system(host: Host, folder: str, writable: Writable) -> Iterator[str]:
    """Bubblewrap's options, parents first. What a folder that is shown already holds is not shown again."""
    kinds = dict.fromkeys(host.links, "link") | dict.fromkeys(host.read_only, "read-only")
    kinds |= dict.fromkeys(host.hidden, "hidden") | dict.fromkeys(host.mounts, "mount") | {host.root: "files"}
    placed: list[str] = []
    for path, kind in sorted(kinds.items()):
        above = next((kinds[other] for other in reversed(placed) if is_inside(path, other)), None)
        is_shown = above in ("read-only", "mount")
        if kind == "files":
            yield from writable(folder, path)
        elif kind == "hidden" and is_shown and os.path.isdir(path):
            yield from ("--tmpfs", path)
        elif kind == "mount" and above != "mount":
            yield from writable(path, path) if os.path.isdir(path) else ("--ro-bind", path, path)
        elif kind == "read-only" and not is_shown:
            yield from ("--ro-bind", path, path)
        elif kind == "link" and not is_shown and (above != "files" or _is_free(folder, path, host)):
            yield from ("--symlink", host.links[path], path)
        else:
            continue
        placed.append(path)


def _is_free(folder: str, path: str, host: Host) -> bool:
    """Whether the files leave room for something at this path of the work tree, with no link on the way to it."""
    place = os.path.join(os.path.realpath(folder), os.path.relpath(path, host.root))
    return os.path.realpath(place) == place and not os.path.exists(place)


def _run(bubblewrap: str, options: list[str], check: Check, command: list[str], watch: Watch) -> tuple[bool, Outcome]:
    """Whether bubblewrap came as far as the command, and the outcome."""
    with TemporaryFile() as status:
        words = [bubblewrap, "--json-status-fd", str(status.fileno()), *options, "--", *command]
        try:
            outcome = process.run(words, "/", _environment(check), check.timeout, watch, [status.fileno()])
        finally:
            status.seek(0)
            facts = {name: value for line in status if line.endswith(b"\n") for name, value in json.loads(line).items()}
            if "child-pid" in facts:
                _end_sandbox(facts["child-pid"])
    return "exit-code" in facts or outcome.exit_code is None, outcome


def _end_sandbox(first_process: int) -> None:
    """Linux ends every process of a sandbox with its first, and reports the end of that one last."""
    if sys.platform == "linux":
        with suppress(OSError, AttributeError), open(os.pidfd_open(first_process), "rb", buffering=0) as handle:
            signal.pidfd_send_signal(handle.fileno(), signal.SIGKILL)
            select.select([handle], [], [], 10)


def _copy_into(scratch: str, source: str) -> str:
    return _copy(source, os.path.join(scratch, str(len(os.listdir(scratch)))))


def _copy(source: str, destination: str) -> str:
    if stat.S_ISDIR(os.stat(source).st_mode):
        shutil.copytree(source, destination, symlinks=True)
    else:
        os.makedirs(os.path.dirname(destination), exist_ok=True)
        shutil.copy2(source, destination)
    return destination

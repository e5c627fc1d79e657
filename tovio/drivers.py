"""The programs that git runs on protected files: a filter, two drivers, and the hooks' checks.

They are `filter`, `diff FILE`, `merge BASE OURS THEIRS PATH`, `check`, `check-unhooked` and `check-push`.
Users' git config and hooks name this module, so it keeps its name.

The first speaks git's long-running filter protocol (gitattributes, and gitprotocol-common for its packets).
Git waits for it on every command that touches a protected file, so it loads only what that command needs.
"""

from __future__ import annotations

import gc
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO, NoReturn

from tovio.errors import TovioError, from_system
from tovio.git.process import Discovery, decode

if TYPE_CHECKING:
    from tovio.git.content import Content
    from tovio.gitfilter.filter import Filter
    from tovio.human.human import Human

_MAX_PAYLOAD = 65516
_FLUSH = b"0000"
_SUBJECTS = {"check": "commit", "check-unhooked": "commit", "check-push": "push"}  # of an error
_NO_KEY = " Have a human add you, and run `tovio sync`; if you have keys already, git needs the same TOVIO_HOME."


def serve_filter(files: Filter, requests: BinaryIO, replies: BinaryIO) -> NoReturn:
    """Ends with `EOFError`, and answers no request that it has only a part of."""

    def receive() -> Iterator[bytes]:
        while (length := read(4)) != _FLUSH:
            if not re.fullmatch(b"[0-9a-f]{4}", length) or int(length, 16) < 4:
                raise _not_git()
            yield read(int(length, 16) - 4)

    def read(size: int) -> bytes:
        if len(data := requests.read(size)) < size:
            raise EOFError
        return data

    def send(*payloads: Content) -> None:
        for payload in payloads:
            for start in range(0, len(payload), _MAX_PAYLOAD):
                with memoryview(payload)[start : start + _MAX_PAYLOAD] as packet:
                    replies.write(b"%04x" % (len(packet) + 4))
                    replies.write(packet)
        replies.write(_FLUSH)
        replies.flush()

    for answer in (b"git-filter-server\n", b"version=2\n"), (b"capability=clean\n", b"capability=smudge\n"):
        list(receive())
        send(*answer)
    while True:
        request = dict(decode(line).removesuffix("\n").partition("=")[::2] for line in receive())
        if "pathname" not in request or request.get("command") not in ("clean", "smudge"):
            raise _not_git()
        path, is_clean, content = request["pathname"], request["command"] == "clean", b"".join(receive())
        try:
            result = files.clean(path, content) if is_clean else files.smudge(path, content, "treeish" in request)
        except TovioError as error:
            _complain(path, error)
            if is_clean or error.reason == "no-hook":
                send(b"status=error\n")
                continue
            result = content  # a damaged blob is checked out as it is, so that it does not stop the rest
        send(b"status=success\n")
        send(result)
        send()
        files.keyring.wipe()


def _not_git() -> TovioError:
    return TovioError("git", command="filter", problem="sent something that is not in its protocol")


def _check(human: Human, command: str) -> bool:
    """Whether the commit or the push may go ahead."""
    if command == "check-push":
        from tovio.gitfilter.push import push_refusal

        updates = [line.split() for line in decode(sys.stdin.buffer.read()).splitlines() if line.strip()]
        refusal = push_refusal(human.repo, human.trust, updates)
    else:
        from tovio.gitfilter.check import commit_refusal

        refusal = commit_refusal(human.repo, human.trust, human.keyring, is_early=command == "check-unhooked")
    if refusal:
        print(f"tovio: {refusal}", file=sys.stderr)
    return not refusal


def main(command: str, *arguments: str) -> int:
    # Git says in these which work tree and index it is busy with.
    variables = {
        name: os.environ[name] for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE") if name in os.environ
    }
    subject = _SUBJECTS.get(command) or (arguments[-1] if arguments else command)
    try:
        discovery = Discovery(".", **variables)
        from tovio.git.repository import Repository  # git is looking meanwhile

        with Repository(discovery) as repo:
            from tovio.human.human import Human  # and git's reader is starting

            return 0 if _run(Human(repo), command, *arguments) else 1
    except (EOFError, BrokenPipeError):  # git has finished with us, or else nobody reads why a check or a merge failed
        return 0 if command in ("filter", "diff") else 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        _complain(subject, from_system(error))
    except TovioError as error:
        _complain(subject, error)
    return 1


def _check_unhooked() -> int:
    """Git runs this as its monitor, for any command, and takes no notice of the result."""
    from tovio.gitfilter import caller

    if caller.is_committing():
        status = 1  # a check that crashes must refuse, as a hook's does
        try:
            status = main("check-unhooked")
        finally:
            if status:
                caller.stop()
    return 0


def _run(human: Human, command: str, *arguments: str) -> bool:
    from tovio.gitfilter import hooks

    known = human.trust.policies.keys()
    try:
        _catch_up(human)
    except TovioError as error:  # what this clone had accepted still holds
        _complain("the fetched trust branch", error)
    if command.startswith("check"):
        return _check(human, command)
    if learned := ", ".join(human.trust.policies.keys() - known):  # git has read its attributes already
        print(f"tovio: Took in the policy {learned}. If git fails to encode a file, try again.", file=sys.stderr)
    if not human.trust.filtered:  # only `.gitattributes` has told of a policy
        with suppress(TovioError):
            hooks.back_up(human.repo)
    from tovio.gitfilter.filter import Filter

    files = Filter(human.repo, human.trust, human.keyring)
    gc.freeze()
    gc.enable()
    if command == "filter":
        serve_filter(files, sys.stdin.buffer, sys.stdout.buffer)
    if command == "diff":
        sys.stdout.buffer.write(files.shown(_read(arguments[0])))
        sys.stdout.buffer.flush()
        return True
    *versions, path = arguments
    merged, is_clean = files.merge(path, *map(_read, versions))
    with open(versions[1], "wb") as ours:
        ours.write(merged)
    return is_clean


def _catch_up(human: Human) -> None:
    """Takes in what plain git has fetched from a remote that this clone syncs with: new keys, and new policies."""
    from tovio.trust.branch import BRANCH, synced_tips

    for remote, synced in synced_tips(human.repo).items():
        tip = human.repo.resolve(f"refs/remotes/{remote}/{BRANCH}")
        if tip and tip != synced and not human.repo.is_ancestor(tip, human.trust.tip):
            from tovio.human.sync import receive

            receive(human, remote, tip, drop_clashes=False)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _complain(subject: str, error: TovioError) -> None:
    advice = _NO_KEY if error.reason == "no-key" else ""
    print(f"tovio: {subject}: {error.code} {error.title}. {error}{advice}", file=sys.stderr)


if __name__ == "__main__":
    gc.disable()  # until the modules are loaded, which makes no garbage
    status = _check_unhooked() if sys.argv[1:] == ["check-unhooked"] else main(*sys.argv[1:])
    os._exit(status)  # all is written and closed, and git would wait while Python took its modules apart

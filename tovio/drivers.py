"""The programs that git runs on protected files: `filter`, `diff FILE` and `merge BASE OURS THEIRS PATH`.

The first speaks git's long-running filter protocol (gitattributes, and gitprotocol-common for its packets).
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import BinaryIO

from tovio.core.filtering import Filter
from tovio.core.git import Discovery, decode
from tovio.core.human import Human
from tovio.core.repository import Repository
from tovio.core.sealing import Content
from tovio.errors import TovioError

_MAX_PAYLOAD = 65516
_FLUSH = b"0000"


def serve_filter(files: Filter, requests: BinaryIO, replies: BinaryIO) -> None:
    def receive() -> Iterator[bytes]:
        while size := int(requests.read(4) or _FLUSH, 16):
            yield requests.read(size - 4)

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
    while request := dict(decode(line).removesuffix("\n").split("=", 1) for line in receive()):
        path, is_clean, content = request["pathname"], request["command"] == "clean", b"".join(receive())
        try:
            result = files.clean(path, content) if is_clean else files.smudge(path, content)
        except TovioError as error:
            _complain(path, error)
            if is_clean:
                send(b"status=error\n")
                continue
            result = content  # a damaged blob is checked out as it is, so that it does not stop the rest
        send(b"status=success\n")
        send(result)
        send()
        files.keyring.wipe()


def main(command: str, *arguments: str) -> int:
    # Git says in these which work tree and index it is busy with.
    variables = {
        name: os.environ[name] for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE") if name in os.environ
    }
    try:
        with Repository(Discovery(".", **variables)) as repo:
            files = Filter(Human(repo))
            if command == "filter":
                serve_filter(files, sys.stdin.buffer, sys.stdout.buffer)
            elif command == "diff":
                sys.stdout.buffer.write(files.shown(_read(arguments[0])))
            else:
                *versions, path = arguments
                merged, is_clean = files.merge(path, *map(_read, versions))
                with open(versions[1], "wb") as ours:
                    ours.write(merged)
                return 0 if is_clean else 1
    except TovioError as error:
        _complain(arguments[-1] if arguments else command, error)
        return 1
    return 0


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _complain(subject: str, error: TovioError) -> None:
    print(f"tovio: {subject}: {error.code} {error.title}. {error}", file=sys.stderr)


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))

"""Keeps OAuth tokens in a JSON file that only its owner can read: `{"version": 1, "servers": {URL: entry}}`."""

from __future__ import annotations

import json
import os
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from .errors import AuthorizationError

if TYPE_CHECKING:
    from .untrusted import Json

VERSION = 1


class TokenFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().resolve()

    def get(self, server: str) -> Json | None:
        return self._read().get(server)

    def __setitem__(self, server: str, entry: Json) -> None:
        text = json.dumps({"version": VERSION, "servers": self._read() | {server: entry}}, indent=2)
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with NamedTemporaryFile("w", encoding="utf-8", dir=self._path.parent, delete=False) as file:  # mode 0600
                file.write(text)
            os.replace(file.name, self._path)
        except OSError as error:
            raise AuthorizationError(f"Cannot store the token: {error}") from None

    def _read(self) -> dict[str, Json]:
        try:
            data = self._path.read_bytes()
            content = json.loads(data) if data.strip() else {"version": VERSION, "servers": {}}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, RecursionError) as error:
            raise AuthorizationError(f"Cannot read the tokens in {self._path}: {error}") from None
        match content:
            case {"version": 1, "servers": dict(servers)} if all(isinstance(entry, dict) for entry in servers.values()):
                return servers
        raise AuthorizationError(f"{self._path} is no token file of version {VERSION}, so it is left as it is.")
